#pragma once

#include "emulator/machine/poison/step.h"

namespace ptxemu {

// Moves poison through a mask or a shift. Which bytes of its result depend on the
// poisoned ones? The op's own handler knows: it is run with those bytes all zeros and all ones, in every
// combination.
void trace_bytes(Step& step);

}  // namespace ptxemu
