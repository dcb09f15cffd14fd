// A function's basic blocks and their dominator tree.
#pragma once

#include <cstdint>
#include <vector>

#include "frontend/module.h"

namespace ptxemu::ptx {

inline constexpr uint32_t kNone = UINT32_MAX;

struct BasicBlock {
  uint32_t begin = 0;  // the instructions [begin, end)
  uint32_t end = 0;
  std::vector<uint32_t> successors;
  std::vector<uint32_t> predecessors;  // only those that can be reached
  uint32_t rank = kNone;               // its place in ControlFlow::order, if it can be reached
  uint32_t dominator = kNone;          // the immediate one
  std::vector<uint32_t> dominated;     // the blocks whose immediate dominator this is
  std::vector<uint32_t> frontier;      // the blocks in which its dominance ends
};

// The first block is the entry and the last is the exit. Both are empty.
struct ControlFlow {
  explicit ControlFlow(const Function& function);
  void find_dominators();

  std::vector<BasicBlock> blocks;
  std::vector<uint32_t> order;     // reverse postorder: a block comes after those that dominate it
  std::vector<uint32_t> block_of;  // for each instruction, and for the end of the body
};

// The instructions that a branch may go to; empty for any other instruction.
std::vector<uint32_t> branch_targets(const Function& function, const Instruction& instruction);
bool falls_through(const Instruction& instruction);

}  // namespace ptxemu::ptx
