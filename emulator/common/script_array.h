// What a script calls the arrays and numbers that it passes. Traces and captures store these structs.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "frontend/types.h"
#include "support/result.h"

namespace ptxemu {

struct ScriptArray {
  uint64_t address = 0;  // of the element whose indices are all 0
  std::string dtype;     // "float32"
  uint64_t element_bytes = 1;
  std::vector<uint64_t> shape;
  std::vector<int64_t> strides;  // in bytes

  ptx::Type element_type() const;  // of each half of a complex number; plain bytes if PTX has none like it
  bool holds(uint64_t byte) const;
  // As in Python, a negative index counts from the end.
  Result<uint64_t> address_of(const std::string& name, const std::vector<int64_t>& indices) const;
  std::string text(const std::string& name) const;  // "x (float32, shape (8, 128))"
  // "x[3, 5] (float32, shape (8, 128))". The outermost index may be out of range.
  std::string element_text(const std::string& name, uint64_t byte) const;

  static auto fields(auto& it) {
    return std::tie(it.address, it.dtype, it.element_bytes, it.shape, it.strides);
  }
};

struct NamedArgument {
  std::string name;
  std::optional<uint32_t> parameter;  // of the kernel's, that has the number or the array's address
  std::optional<ScriptArray> array;

  static auto fields(auto& it) { return std::tie(it.name, it.parameter, it.array); }
};

const NamedArgument* argument_at(const std::vector<NamedArgument>& names, uint64_t parameter);   // or null
const ScriptArray* array_named(const std::vector<NamedArgument>& names, std::string_view name);  // or null

}  // namespace ptxemu
