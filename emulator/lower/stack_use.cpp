#include "emulator/lower/stack_use.h"

namespace ptxemu {
namespace {

constexpr uint64_t kSavedBytesPerCall = 64;

// Takes away the routines that nothing calls, until none or only cycles are left.
bool has_cycle(const std::vector<std::vector<uint32_t>>& callees) {
  std::vector<uint32_t> callers(callees.size());
  for (const std::vector<uint32_t>& list : callees) {
    for (const uint32_t callee : list) ++callers[callee];
  }
  std::vector<uint32_t> uncalled;
  for (uint32_t routine = 0; routine < callees.size(); ++routine) {
    if (callers[routine] == 0) uncalled.push_back(routine);
  }
  for (size_t next = 0; next < uncalled.size(); ++next) {
    for (const uint32_t callee : callees[uncalled[next]]) {
      if (--callers[callee] == 0) uncalled.push_back(callee);
    }
  }
  return uncalled.size() != callees.size();
}

}  // namespace

StackUse stack_use_of(const Program& program) {
  StackUse use;
  std::vector<std::vector<uint32_t>> callees(program.routines.size());
  for (const Routine& routine : program.routines) {
    use.most_bytes += routine.frame.bytes + routine.frame.parameters.bytes +
                      sizeof(uint32_t) * routine.register_cells +
                      (routine.index != 0 ? kSavedBytesPerCall : 0);
    for (const OpInfo& op : routine.infos) {
      // Nothing can call the kernel, so a call by address from there closes no cycle.
      const bool calls_by_address = op.is(Opcode::Call) && !op.sources.empty();
      use.is_unbounded |= op.is(Opcode::Alloca) || (calls_by_address && routine.index != 0);
      if (op.callee != nullptr) callees[routine.index].push_back(op.callee->index);
    }
  }
  use.is_unbounded |= has_cycle(callees);
  return use;
}

}  // namespace ptxemu
