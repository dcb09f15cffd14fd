#pragma once

#include "emulator/ir/program.h"

namespace ptxemu {

// With -G, those are the functions without lines.
bool is_library_function(const ptx::Module& module, const ptx::Function& function);

// Finds where the math library answers with a NaN or an infinity that it does not compute, and which
// overflows are an exponential's.
void recognise_math_library(const ptx::Module& module, Routine& routine);

}  // namespace ptxemu
