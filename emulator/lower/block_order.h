#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "frontend/module.h"
#include "support/result.h"

namespace ptxemu {

struct BasicBlock {
  uint32_t begin = 0;  // instructions
  uint32_t end = 0;
  std::optional<uint32_t> falls_to;
  std::vector<uint32_t> successors;
  std::vector<uint32_t> predecessors;  // reachable ones only
};

struct Loop {
  uint32_t first = 0;  // positions in the order; the first is the header's
  uint32_t last = 0;
};

// A function's blocks, ordered so that a warp that always runs its hindmost lanes first rejoins as early
// as it can: every edge but a loop's back edge goes forward, and each loop's blocks are together.
struct BlockOrder {
  std::vector<BasicBlock> blocks;
  std::vector<uint32_t> block_at;  // by instruction
  std::vector<uint32_t> order;     // leaves out what cannot be reached
  std::vector<Loop> loops;         // inner ones first
};

// The body must end in an instruction that does not fall through, with no label after it.
Result<BlockOrder> order_blocks(const ptx::Function& function);

// The instructions that a branch may go to; empty for any other instruction.
std::vector<uint32_t> branch_targets(const ptx::Function& function, const ptx::Instruction& instruction);

}  // namespace ptxemu
