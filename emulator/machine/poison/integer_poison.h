// Where undefined integers are born.
#pragma once

#include "emulator/ir/op.h"

namespace ptxemu {

// The body of an op that has `OpInfo::unwatched`.
const Op* run_unless_undefined(Warp& warp, const Op* op);

// After the rule of the op's dataflow. Only the bytes in which a CPU's result would differ are poisoned.
void bear_undefined(Step& step);

}  // namespace ptxemu
