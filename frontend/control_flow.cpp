#include "frontend/control_flow.h"

#include <algorithm>
#include <utility>

namespace ptxemu::ptx {
namespace {

bool leaves(const Instruction& instruction) {
  return instruction.form != nullptr && instruction.is_one_of({"ret", "exit", "trap"});
}

// Leaving the function is a jump to the end of its body.
std::vector<uint32_t> targets_of(const Function& function, const Instruction& instruction) {
  if (leaves(instruction)) return {static_cast<uint32_t>(function.body.size())};
  return branch_targets(function, instruction);
}

void find_blocks(const Function& function, ControlFlow& flow) {
  const auto size = static_cast<uint32_t>(function.body.size());
  std::vector<bool> starts(size + 1);
  starts[0] = starts[size] = true;
  for (uint32_t index = 0; index < size; ++index) {
    for (const uint32_t target : targets_of(function, function.body[index])) {
      starts[target] = starts[index + 1] = true;
    }
  }
  flow.blocks.push_back({.successors = {1}});
  for (uint32_t index = 0; index <= size; ++index) {
    if (starts[index]) flow.blocks.push_back({.begin = index});
    flow.blocks.back().end = std::min(index + 1, size);
    flow.block_of.push_back(flow.blocks.size() - 1);
  }
}

void link_blocks(const Function& function, ControlFlow& flow) {
  for (BasicBlock& block : flow.blocks) {
    if (block.begin == block.end) continue;
    const Instruction& last = function.body[block.end - 1];
    std::vector<uint32_t> targets = targets_of(function, last);
    if (falls_through(last)) targets.push_back(block.end);
    std::ranges::sort(targets);
    targets.erase(std::unique(targets.begin(), targets.end()), targets.end());
    for (const uint32_t target : targets) block.successors.push_back(flow.block_of[target]);
  }
}

void order_blocks(ControlFlow& flow) {
  std::vector<bool> seen(flow.blocks.size());
  std::vector<std::pair<uint32_t, size_t>> path{{0, 0}};  // a block, and how many successors it has visited
  while (!path.empty()) {
    auto& [block, visited] = path.back();
    const std::vector<uint32_t>& successors = flow.blocks[block].successors;
    if (visited == successors.size()) {
      flow.order.push_back(block);
      path.pop_back();
    } else if (const uint32_t next = successors[successors.size() - ++visited]; !seen[next]) {
      seen[next] = true;
      path.emplace_back(next, 0);
    }
  }
  // Listing the last predecessor first keeps find_dominators linear on a long chain of early exits.
  for (const uint32_t block : flow.order) {
    for (const uint32_t next : flow.blocks[block].successors) flow.blocks[next].predecessors.push_back(block);
  }
  std::ranges::reverse(flow.order);
  for (uint32_t rank = 0; rank < flow.order.size(); ++rank) flow.blocks[flow.order[rank]].rank = rank;
}

uint32_t common_dominator(const std::vector<BasicBlock>& blocks, uint32_t a, uint32_t b) {
  while (a != b) {
    if (blocks[a].rank < blocks[b].rank) std::swap(a, b);
    a = blocks[a].dominator;
  }
  return a;
}

}  // namespace

std::vector<uint32_t> branch_targets(const Function& function, const Instruction& instruction) {
  std::vector<uint32_t> targets;
  if (instruction.form == nullptr || !instruction.is_one_of({"bra", "brx"})) return targets;
  const Operand& last = instruction.operands.back();
  if (last.kind == Operand::Kind::Label) return {function.labels[last.index].instruction};
  for (const Operand& label : function.target_lists[last.index].targets)
    targets.push_back(function.labels[label.index].instruction);
  return targets;
}

bool falls_through(const Instruction& instruction) {
  return instruction.guard || instruction.form == nullptr ||
         !(leaves(instruction) || instruction.is_one_of({"bra", "brx"}));
}

// Cooper, Harvey and Kennedy's iterative algorithm.
void ControlFlow::find_dominators() {
  for (bool changed = true; std::exchange(changed, false);) {
    for (const uint32_t block : order) {
      uint32_t dominator = kNone;
      for (const uint32_t from : blocks[block].predecessors) {
        if (from != 0 && blocks[from].dominator == kNone) continue;
        dominator = dominator == kNone ? from : common_dominator(blocks, dominator, from);
      }
      changed |= std::exchange(blocks[block].dominator, dominator) != dominator;
    }
  }
  for (const uint32_t block : order) {
    if (block != 0) blocks[blocks[block].dominator].dominated.push_back(block);
    for (uint32_t from : blocks[block].predecessors) {
      for (; from != blocks[block].dominator; from = blocks[from].dominator) {
        if (!blocks[from].frontier.empty() && blocks[from].frontier.back() == block) break;
        blocks[from].frontier.push_back(block);
      }
    }
  }
}

ControlFlow::ControlFlow(const Function& function) {
  find_blocks(function, *this);
  link_blocks(function, *this);
  order_blocks(*this);
}

}  // namespace ptxemu::ptx
