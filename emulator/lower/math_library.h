#pragma once

#include "emulator/ir/program.h"
#include "emulator/lower/draft.h"

namespace ptxemu {

// Finds where the math library answers with a NaN or an infinity that it does not compute, and which
// overflows are an exponential's.
void recognise_math_library(const Program& program, Draft& draft);

}  // namespace ptxemu
