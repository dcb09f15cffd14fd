#pragma once

#include <cstdint>
#include <vector>

#include "frontend/control_flow.h"
#include "support/result.h"

namespace ptxemu {

struct Loop {
  uint32_t first = 0;  // positions in the order; the first is the header's
  uint32_t last = 0;
};

// A function's blocks, ordered so that a warp that always runs its hindmost lanes first rejoins as early
// as it can: every edge but a loop's back edge goes forward, and each loop's blocks are together.
struct BlockOrder {
  ptx::ControlFlow flow;

  std::vector<uint32_t> order;  // leaves out the exit, and what cannot be reached
  std::vector<Loop> loops;      // inner ones first
};

Result<BlockOrder> order_blocks(const ptx::Function& function);

}  // namespace ptxemu
