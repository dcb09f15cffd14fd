// Triton has spare threads load copies of a scalar or a small tensor, and only the owner of each element
// stores what comes of it. So a copy may be stale.
#pragma once

#include "emulator/ir/op.h"

namespace ptxemu::race {

// Whether a thread's load is such a copy of what the `owner`, in its block, loads too and later overwrites.
bool loads_a_replica(const Warp& warp, const OpInfo& load, uint32_t thread, const OpInfo& store,
                     uint32_t owner);

}  // namespace ptxemu::race
