// Hands a warp from the interpreter to compiled code, and back.
#pragma once

#include "emulator/jit/abi.h"
#include "emulator/jit/plan.h"
#include "emulator/machine/exec/warp.h"

namespace ptxemu::jit {

// Of the code that a frame was last in.
inline const Plan& plan_of(const Frame& frame) { return *static_cast<const Plan*>(frame.keeper); }

// As Accelerator::run, for a warp whose frame is one of the planned routine's.
const Op* run_compiled(const Plan& plan, Entry entry, Warp& warp, const Op* op);

}  // namespace ptxemu::jit
