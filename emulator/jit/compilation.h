#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "emulator/jit/code.h"
#include "support/result.h"

namespace ptxemu::jit {

// A run of the compiler. It is a process of its own: so LLVM never meets the program's own copy, and a
// program that ends first neither waits for it nor wastes it, since the code still reaches the cache.
class Compilation {
 public:
  Compilation(std::string_view text, const std::string& cache_path);
  ~Compilation();
  Compilation(const Compilation&) = delete;
  Compilation& operator=(const Compilation&) = delete;

  bool has_ended() const;
  Result<std::unique_ptr<Code>> wait() const;

 private:
  int answer_ = -1;  // a pipe that brings the image, or the reason why there is none
};

}  // namespace ptxemu::jit
