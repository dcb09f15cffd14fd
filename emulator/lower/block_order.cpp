#include "emulator/lower/block_order.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace ptxemu {
namespace {

constexpr unsigned kDeepestLoop = 256;

bool transfers(const ptx::Instruction& instruction) {
  const std::string_view opcode = instruction.opcode;
  return instruction.form != nullptr &&
         (opcode == "bra" || opcode == "brx" || opcode == "ret" || opcode == "exit");
}

void split_into_blocks(const ptx::Function& function, BlockOrder& result) {
  const std::vector<ptx::Instruction>& body = function.body;
  std::vector<bool> starts(body.size() + 1);
  starts[0] = true;
  for (size_t i = 0; i < body.size(); ++i) {
    if (!transfers(body[i])) continue;
    starts[i + 1] = true;
    for (const uint32_t target : branch_targets(function, body[i])) starts[target] = true;
  }
  for (uint32_t i = 0; i < body.size(); ++i) {
    if (starts[i]) result.blocks.push_back({i});
    result.blocks.back().end = i + 1;
    result.block_at.push_back(result.blocks.size() - 1);
  }
  for (BasicBlock& block : result.blocks) {
    const ptx::Instruction& last = body[block.end - 1];
    for (const uint32_t target : branch_targets(function, last))
      block.successors.push_back(result.block_at[target]);
    if (transfers(last) && !last.guard) continue;
    block.falls_to = result.block_at[block.end];
    block.successors.push_back(*block.falls_to);
  }
}

// The successor that is visited last comes first, so blocks that fall through tend to stay together.
std::vector<uint32_t> reverse_postorder(std::vector<BasicBlock>& blocks) {
  std::vector<uint32_t> order;
  std::vector<bool> seen(blocks.size());
  std::vector<std::pair<uint32_t, size_t>> stack{{0, 0}};
  seen[0] = true;
  while (!stack.empty()) {
    const auto [block, visited] = stack.back();
    if (visited == blocks[block].successors.size()) {
      order.push_back(block);
      stack.pop_back();
      continue;
    }
    ++stack.back().second;
    const uint32_t successor = blocks[block].successors[visited];
    blocks[successor].predecessors.push_back(block);
    if (!seen[successor]) stack.emplace_back(successor, 0);
    seen[successor] = true;
  }
  std::ranges::reverse(order);
  return order;
}

// Places blocks in reverse postorder, but each with its loop: all unplaced blocks that can reach it.
class Placer {
 public:
  Placer(BlockOrder& result, const std::vector<uint32_t>& order)
      : result_(result),
        rank_(result.blocks.size()),
        placed_(rank_.size()),
        loop_of_(rank_.size(), UINT32_MAX) {
    for (uint32_t i = 0; i < order.size(); ++i) rank_[order[i]] = i;
  }

  bool place(const std::vector<uint32_t>& blocks, unsigned depth) {
    for (const uint32_t block : blocks) {
      if (placed_[block]) continue;
      std::vector<uint32_t> loop = reaching(block);
      const auto first = static_cast<uint32_t>(result_.order.size());
      placed_[block] = true;
      result_.order.push_back(block);
      if (loop.empty()) continue;
      std::ranges::sort(loop, {}, [&](uint32_t member) { return rank_[member]; });
      if (depth == kDeepestLoop || !place(loop, depth + 1)) return false;
      result_.loops.push_back({first, static_cast<uint32_t>(result_.order.size() - 1)});
    }
    return true;
  }

 private:
  std::vector<uint32_t> reaching(uint32_t header) {
    std::vector<uint32_t> found;
    const auto add_predecessors = [&](uint32_t block) {
      for (const uint32_t predecessor : result_.blocks[block].predecessors) {
        if (!placed_[predecessor] && std::exchange(loop_of_[predecessor], header) != header)
          found.push_back(predecessor);
      }
    };
    add_predecessors(header);
    for (size_t next = 0; next < found.size();) add_predecessors(found[next++]);
    return found;
  }

  BlockOrder& result_;
  std::vector<uint32_t> rank_;
  std::vector<bool> placed_;
  std::vector<uint32_t> loop_of_;
};

}  // namespace

std::vector<uint32_t> branch_targets(const ptx::Function& function, const ptx::Instruction& instruction) {
  std::vector<uint32_t> targets;
  if (instruction.form == nullptr) return targets;
  if (instruction.opcode == "bra")
    targets.push_back(function.labels[instruction.operands[0].index].instruction);
  if (instruction.opcode == "brx") {
    for (const ptx::Operand& label : function.target_lists[instruction.operands[1].index].targets) {
      targets.push_back(function.labels[label.index].instruction);
    }
  }
  return targets;
}

Result<BlockOrder> order_blocks(const ptx::Function& function) {
  BlockOrder result;
  split_into_blocks(function, result);
  const std::vector<uint32_t> order = reverse_postorder(result.blocks);
  if (!Placer(result, order).place(order, 0)) {
    return Error{ErrorKind::BadInput,
                 {},
                 fmt::format("the loops of {} nest more than {} deep", function.name, kDeepestLoop)};
  }
  return result;
}

}  // namespace ptxemu
