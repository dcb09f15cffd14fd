#pragma once

#include "emulator/ir/program.h"

namespace ptxemu {

// Whether to watch an op for operands that make its result undefined in C++. PTX defines them all, and
// compilers and CUDA's headers count on that.
bool needs_integer_watch(const ptx::Module& module, const OpInfo& info);

}  // namespace ptxemu
