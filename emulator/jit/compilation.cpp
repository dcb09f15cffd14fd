#include "emulator/jit/compilation.h"

#include <algorithm>
#include <array>

#include "support/files.h"

namespace ptxemu::jit {

Compilation::Compilation(std::string_view text, const std::string& cache_path)
    : compiler_({installed_path("lib/ptxemu-jit"), cache_path}, text) {}

Result<std::unique_ptr<Code>> Compilation::wait() const {
  std::string answer = compiler_.wait();
  if (std::unique_ptr<Code> code = Code::load(answer)) return code;
  if (answer.empty()) answer = "lib/ptxemu-jit did not run; it is built only where LLVM is installed";
  if (answer.starts_with("ptxcode")) answer = "the system does not let it run";
  // As LLVM, the C++ library and the loader put it.
  const bool lacks_memory =
      std::ranges::any_of(std::array{" memory", "bad_alloc", "failed to map"},
                          [&](const char* sign) { return answer.find(sign) != std::string::npos; });
  return Error{
      lacks_memory ? ErrorKind::OutOfMemory : ErrorKind::System, {}, answer.substr(0, answer.find('\n'))};
}

}  // namespace ptxemu::jit
