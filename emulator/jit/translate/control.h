// Lanes part and rejoin in compiled code as they do in a Warp: those that are furthest behind run first, and
// the others wait, as a mask, at the block that they have reached.
#pragma once

#include "emulator/jit/plan.h"
#include "emulator/jit/translate/analysis.h"

namespace ptxemu::jit {

// One pass over the routine. A silent one only adds to the analysis.
Plan write_routine(Analysis& analysis, bool silent);

}  // namespace ptxemu::jit
