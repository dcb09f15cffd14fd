#include "emulator/checks/flow.h"

#include <algorithm>
#include <set>

namespace ptxemu {
namespace {

bool returns(const Op* op) {
  const OpInfo& info = *op->info;
  return info.exits || (info.dataflow == ptx::Dataflow::Control && info.instruction->opcode == "ret");
}

bool falls_through(const Op* op) {
  const OpInfo& info = *op->info;
  const bool traps = !info.glue && info.instruction->opcode == "trap";
  return info.guard || (info.targets.empty() && !returns(op) && !traps);
}

}  // namespace

const Routine& Flow::routine_of(const Program& program, const Op* op) {
  return *std::ranges::find(program.routines, op->info->function,
                            [](const Routine& each) { return each.function.get(); });
}

std::vector<const Op*> Flow::reach(const Op* start, const Op* avoided) const {
  std::vector<bool> seen(ops_.size());
  std::vector<const Op*> found;
  const auto visit = [&](const Op* op) {
    const size_t index = op - ops_.data();
    if (op == avoided || index >= ops_.size() || seen[index]) return;
    seen[index] = true;
    found.push_back(op);
  };
  visit(start);
  for (size_t next = 0; next < found.size();) {
    const Op* op = found[next++];
    if (falls_through(op)) visit(op + 1);
    for (const int32_t distance : op->info->targets) visit(op + distance);
  }
  return found;
}

bool Flow::always_before(const Op* op, const Op* other) const {
  return std::ranges::count(reach(ops_.data(), op), other) == 0;
}

bool Flow::always_after(const Op* op, const Op* other) const {
  return std::ranges::none_of(reach(other, op), returns);
}

const Op* Flow::join_of(const Op* op, const Op* other) const {
  // Ways first meet where one of them has branched to, or where the other one starts.
  std::set<const Op*> landings{other};
  const std::vector<const Op*> theirs = reach(other, op);
  for (const Op& each : ops_) {
    for (const int32_t distance : each.info->targets) landings.insert(&each + distance);
  }
  const std::set<const Op*> common(theirs.begin(), theirs.end());
  for (const Op* each : reach(op)) {
    if (landings.contains(each) && common.contains(each) && always_after(each, op)) return each;
  }
  return nullptr;
}

}  // namespace ptxemu
