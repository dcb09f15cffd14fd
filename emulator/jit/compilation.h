#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "emulator/jit/code.h"
#include "support/result.h"
#include "support/unseen_process.h"

namespace ptxemu::jit {

// A run of the compiler. It is a process of its own: so LLVM never meets the program's own copy, and a
// program that ends first neither waits for it nor wastes it, since the code still reaches the cache.
class Compilation {
 public:
  Compilation(std::string_view text, const std::string& cache_path);

  bool has_ended() const { return compiler_.has_answered(); }  // it writes nothing before its work is done
  Result<std::unique_ptr<Code>> wait() const;

 private:
  UnseenProcess compiler_;  // answers with the image, or the reason why there is none
};

}  // namespace ptxemu::jit
