#pragma once

#include "emulator/jit/plan.h"
#include "emulator/machine/exec/warp.h"

namespace ptxemu::jit {

// Context::find_bytes. Where the bytes of idle lanes lie outside the object, the result is a copy, which
// lasts until this thread next makes the same fetch.
const std::byte* fetch_slowly(const Plan& plan, const Plan::Fetch& fetch, Warp& warp, uint64_t base,
                              LaneMask lanes);

}  // namespace ptxemu::jit
