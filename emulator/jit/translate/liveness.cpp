#include "emulator/jit/translate/liveness.h"

namespace ptxemu::jit {

Liveness::Liveness(const Routine& routine) : changes_(routine.ops.size()) {
  for (const FlowGraph::Block& block : routine.flow.blocks) {
    RegisterSet& live = live_in_.emplace_back(routine.registers.size());
    for (const uint32_t reg : block.live_in) live.set(reg);
  }
  for (const FlowGraph::Block& block : routine.flow.blocks) {
    RegisterSet live(routine.registers.size());
    for (const uint32_t successor : block.successors) live |= live_in_[successor];
    for (uint32_t op = block.end; op-- != block.begin;) {
      const OpInfo& info = routine.infos[op];
      for_each_read(info, [&](const Value& value) { changes_[op].emplace_back(value.reg, live[value.reg]); });
      for (const Value& result : info.results) changes_[op].emplace_back(result.reg, live[result.reg]);
      for (const Value& result : info.results) {
        if (routine.replaces(info, result)) live.reset(result.reg);
      }
      for_each_read(info, [&](const Value& value) { live.set(value.reg); });
    }
  }
}

}  // namespace ptxemu::jit
