// Moves registers between their cells and the single numbers that compiled code keeps.
#pragma once

#include "emulator/jit/plan.h"
#include "emulator/machine/exec/warp.h"

namespace ptxemu::jit {

[[gnu::target("avx2")]] void spread_scalars(const Plan& plan, const Plan::Scalars& which, const Warp& warp,
                                            LaneMask lanes);
// Whether the registers have their shapes in these lanes. With `again`, the bases must be those found before.
[[gnu::target("avx2")]] bool collect_scalar(const Plan& plan, uint32_t which, const Warp& warp,
                                            LaneMask lanes, bool again);

}  // namespace ptxemu::jit
