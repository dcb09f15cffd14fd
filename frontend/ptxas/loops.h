// Which loops ptxas unrolls.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "frontend/ptxas/analysis.h"

namespace ptxemu::fuse {

// A block that ends with: add counter, counter, STEP; setp p, counter, BOUND; @p bra to itself.
struct CountedLoop {
  uint32_t begin = 0;
  uint32_t step = 0;
  uint32_t test = 0;
  uint32_t branch = 0;
};

// The block as such a loop, if it is short, and its number of trips is not known until it runs.
std::optional<CountedLoop> as_unrolled_loop(const Analysis& code, uint32_t block);

// The instructions of the block that write the operand.
std::vector<uint32_t> writers(const Analysis& code, const ptx::BasicBlock& block,
                              const ptx::Operand& operand);

}  // namespace ptxemu::fuse
