#pragma once

#include <llvm/Support/Error.h>

#include <string>

namespace ptxemu::jit {

// Makes an image (see image.h) of a module whose one function is `routine`.
llvm::Expected<std::string> compile(llvm::StringRef text);

}  // namespace ptxemu::jit
