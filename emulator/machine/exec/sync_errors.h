// Notices threads that do not converge as a barrier or a *_sync asks. Whether that is a bug is a check's
// business.
#pragma once

#include <cstdint>

#include "emulator/machine/exec/vectors.h"
#include "emulator/machine/exec/warp.h"

namespace ptxemu {

// Whether the active lanes all give one mask, and are in it.
template <VectorIsa kIsa>
bool masks_agree(LaneMask active, const Lanes<uint32_t>& masks) {
  const uint32_t first = masks[active.first()];
  return !(active - LaneMask{first}) && !any_lane_has<kIsa>([&](unsigned lane) {
    return (masks[lane] ^ first) & spread<uint32_t>(active, lane);
  });
}

// The active lanes go through a warp-wide instruction, with the others of their rendezvous if they had to
// wait. This also notifies access listeners. It may be left out if there are none, the masks agree and nobody
// waited.
void review_collective(const Warp& warp, const Op& op, const Lanes<uint32_t>& masks, bool orders_memory);

// A barrier without a thread count is about to let these warps go.
void review_barrier(Cta& cta, LaneMask warps);

}  // namespace ptxemu
