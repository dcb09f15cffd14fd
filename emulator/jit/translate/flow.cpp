#include "emulator/jit/translate/flow.h"

namespace ptxemu::jit {
namespace {

bool transfers(const OpInfo& info) {
  return !info.targets.empty() || info.exits || (info.instruction->opcode == "ret" && info.parks);
}

}  // namespace

Flow::Flow(const Routine& routine) : registers(routine.temporaries.size()), changes_(routine.ops.size()) {
  for (const OpInfo& info : routine.infos) {
    for (const auto* values : {&info.results, &info.sources, &info.arguments}) {
      for (const Value& value : *values) {
        if (value.is_register()) registers[value.reg] = value;
      }
    }
    if (info.guard) registers[info.guard->reg] = *info.guard;
  }
  find_blocks(routine);
  for (bool changed = true; changed;) {
    changed = false;
    for (size_t index = blocks.size(); index-- != 0;) {
      RegisterSet live = walk_back(routine, blocks[index]);
      changed |= live != blocks[index].live_in;
      blocks[index].live_in = std::move(live);
    }
  }
}

void Flow::find_blocks(const Routine& routine) {
  const auto count = static_cast<uint32_t>(routine.ops.size());
  std::vector<bool> leads(count + 1);
  leads[0] = true;
  for (uint32_t op = 0; op < count; ++op) {
    for (const int32_t distance : routine.infos[op].targets) leads[op + distance] = true;
    if (transfers(routine.infos[op])) leads[op + 1] = true;
  }
  for (uint32_t op = 0; op < count; ++op) {
    if (leads[op]) blocks.push_back({op, op, {}, RegisterSet(registers.size())});
    ++blocks.back().end;
    block_of.push_back(blocks.size() - 1);
  }
  for (Block& block : blocks) {
    const OpInfo& last = routine.infos[block.end - 1];
    for (const int32_t distance : last.targets)
      block.successors.push_back(block_of[block.end - 1 + distance]);
    if ((!transfers(last) || last.guard) && block.end != count)
      block.successors.push_back(block_of[block.end]);
  }
  // A loop's blocks lie together, and the last goes back to the first.
  for (uint32_t last = 0; last < blocks.size(); ++last) {
    for (const uint32_t first : blocks[last].successors) {
      for (uint32_t index = first; index <= last; ++index)
        blocks[index].loop = std::max(first, blocks[index].loop.value_or(0));
    }
  }
}

RegisterSet Flow::walk_back(const Routine& routine, const Block& block) {
  RegisterSet live(registers.size());
  for (const uint32_t successor : block.successors) live |= blocks[successor].live_in;
  for (uint32_t op = block.end; op-- != block.begin;) {
    const OpInfo& info = routine.infos[op];
    std::vector<Change>& changes = changes_[op];
    changes.clear();
    for_each_source(info, [&](uint32_t reg) { changes.push_back({reg, live[reg]}); });
    for (const Value& result : info.results) changes.push_back({result.reg, live[result.reg]});
    for (const Value& result : info.results) {
      if (!info.guard || routine.temporaries[result.reg]) live.reset(result.reg);
    }
    for_each_source(info, [&](uint32_t reg) { live.set(reg); });
  }
  return live;
}

void Flow::pass(uint32_t op, RegisterSet& live) const {
  for (const auto& [reg, is_live] : changes_[op]) live[reg] = is_live;
}

}  // namespace ptxemu::jit
