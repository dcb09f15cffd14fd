// The options of the driver's compiler, which both APIs number alike.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "runtime/core/status.h"

namespace ptxemu::runtime {

// The program keeps the arrays, and finds results in them.
struct JitOptions {
  enum class Use : uint8_t { Load, LinkInput };

  struct Log {
    char* text = nullptr;
    unsigned capacity = 0;
    void** used = nullptr;

    void write(const std::string& message) const;
  };

  // `names` is an array of CUjit_option or cudaJitOption.
  static ApiResult<JitOptions> read(unsigned count, const void* names, void** values, Use use = Use::Load);

  template <class T>
  ApiResult<T> logged(ApiResult<T> outcome) const {
    if (!outcome) errors.write(outcome.error().reason);
    return outcome;
  }

  std::string assembler_options;  // as ptxas would take them
  std::optional<uint32_t> architecture;
  bool is_contradictory = false;  // it asks for debug information and optimisation
  Log errors;
};

}  // namespace ptxemu::runtime
