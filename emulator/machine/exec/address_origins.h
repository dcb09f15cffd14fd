// Where a bad address came from. Nothing is recorded while a kernel runs, so the values on the way are worked
// out again: from the registers that are still live, from memory, and by running the ops that made them.
#pragma once

#include "emulator/machine/exec/warp.h"

namespace ptxemu {

// For the access that a warp is making, in which that source of its op holds `bits`.
void trace_address(Warp& warp, size_t source, uint64_t bits, BadAccess& access);

}  // namespace ptxemu
