#include "emulator/ir/analysis/flow_graph.h"

#include <algorithm>
#include <set>

#include "emulator/ir/program.h"

namespace ptxemu {

FlowGraph::FlowGraph(const Routine& routine) : ops_(routine.infos) {
  find_blocks();
  find_live_registers(routine);
}

std::vector<uint32_t> FlowGraph::successors_of(uint32_t op) const {
  std::vector<uint32_t> next;
  if (ops_[op].falls_through() && op + 1 < ops_.size()) next.push_back(op + 1);
  for (const int32_t distance : ops_[op].targets) next.push_back(op + distance);
  return next;
}

void FlowGraph::find_blocks() {
  std::vector<bool> leads(ops_.size() + 1);
  leads[0] = true;
  for (uint32_t op = 0; op < ops_.size(); ++op) {
    for (const int32_t distance : ops_[op].targets) leads[op + distance] = true;
    if (ops_[op].ends_block()) leads[op + 1] = true;
  }
  for (uint32_t op = 0; op < ops_.size(); ++op) {
    if (leads[op]) blocks.push_back({op, op});
    ++blocks.back().end;
    block_of.push_back(blocks.size() - 1);
  }
  for (uint32_t block = 0; block < blocks.size(); ++block) {
    for (const uint32_t op : successors_of(blocks[block].end - 1)) {
      const uint32_t next = block_of[op];
      blocks[block].successors.push_back(next);
      blocks[next].predecessors.push_back(block);
      for (uint32_t inside = next; inside <= block; ++inside) {
        if (!blocks[inside].loop || blocks[inside].loop->first <= next) blocks[inside].loop = {next, block};
      }
    }
  }
}

// Walks back from each read to the writes that may reach it. The work is as large as the answer.
void FlowGraph::find_live_registers(const Routine& routine) {
  std::vector<std::vector<uint32_t>> read_first_in(routine.registers.size());
  std::vector<std::vector<uint32_t>> written_in(routine.registers.size());
  for (uint32_t op = 0; op < ops_.size(); ++op) {
    const uint32_t block = block_of[op];
    const auto has_block = [&](const std::vector<uint32_t>& list) {
      return !list.empty() && list.back() == block;
    };
    for_each_read(ops_[op], [&](const Value& value) {
      if (!has_block(written_in[value.reg]) && !has_block(read_first_in[value.reg]))
        read_first_in[value.reg].push_back(block);
    });
    for (const Value& result : ops_[op].results) {
      if (routine.replaces(ops_[op], result) && !has_block(written_in[result.reg]))
        written_in[result.reg].push_back(block);
    }
  }
  std::vector<uint32_t> writes(blocks.size(), Value::kNoRegister);  // the register in hand, if the block does
  for (uint32_t reg = 0; reg < routine.registers.size(); ++reg) {
    for (const uint32_t block : written_in[reg]) writes[block] = reg;
    for (std::vector<uint32_t>& pending = read_first_in[reg]; !pending.empty();) {
      Block& block = blocks[pending.back()];
      pending.pop_back();
      if (!block.live_in.empty() && block.live_in.back() == reg) continue;
      block.live_in.push_back(reg);
      for (const uint32_t predecessor : block.predecessors) {
        if (writes[predecessor] != reg) pending.push_back(predecessor);
      }
    }
  }
}

std::vector<uint32_t> FlowGraph::reach(uint32_t start, std::optional<uint32_t> avoided) const {
  std::vector<bool> seen(ops_.size());
  std::vector<uint32_t> found;
  const auto visit = [&](uint32_t op) {
    if (op == avoided || seen[op]) return;
    seen[op] = true;
    found.push_back(op);
  };
  visit(start);
  for (size_t next = 0; next < found.size();) std::ranges::for_each(successors_of(found[next++]), visit);
  return found;
}

bool FlowGraph::dominates(uint32_t op, uint32_t other) const {
  return std::ranges::count(reach(0, op), other) == 0;
}

bool FlowGraph::post_dominates(uint32_t op, uint32_t other) const {
  return std::ranges::none_of(reach(other, op),
                              [this](uint32_t each) { return ops_[each].control() == Control::Leaves; });
}

// Ways first meet where one of them has branched to, or where the other one starts.
std::optional<uint32_t> FlowGraph::join_of(uint32_t op, uint32_t other) const {
  const std::vector<uint32_t> theirs = reach(other, op);
  const std::set<uint32_t> common(theirs.begin(), theirs.end());
  for (const uint32_t each : reach(op)) {
    if ((each == other || block_at(each).begin == each) && common.contains(each) && post_dominates(each, op))
      return each;
  }
  return std::nullopt;
}

}  // namespace ptxemu
