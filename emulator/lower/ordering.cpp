#include "emulator/lower/ordering.h"

#include <algorithm>

namespace ptxemu {
namespace {

using Kind = ptx::Operand::Kind;

void mark_reads(const ptx::Operand& operand, std::vector<bool>& read) {
  if (operand.kind == Kind::Register && operand.access != ptx::Access::Write) read[operand.index] = true;
  for (const ptx::Operand& element : operand.elements) mark_reads(element, read);
}

bool is_fence(const ptx::Instruction& instruction) {
  return (instruction.opcode == "membar" || instruction.opcode == "fence") && !instruction.has("proxy") &&
         !instruction.has("mbarrier_init");
}

}  // namespace

Ordering::Ordering(const ptx::Function& function) : read_(function.registers.size()) {
  for (const ptx::Instruction& instruction : function.body) {
    for (const ptx::Operand& operand : instruction.operands) mark_reads(operand, read_);
  }
  for (const ptx::Operand& result : function.results) {
    if (result.kind == Kind::Register) read_[result.index] = true;
  }
}

bool Ordering::result_is_used(const ptx::Operand& result) const {
  if (result.kind == Kind::Register) return read_[result.index];
  return std::ranges::any_of(result.elements,
                             [this](const ptx::Operand& element) { return result_is_used(element); });
}

bool Ordering::polls(const ptx::Instruction& instruction) const {
  if (instruction.form == nullptr) return false;
  if (instruction.opcode == "atom") return result_is_used(instruction.operands.front());
  if (instruction.opcode == "ld") {
    return instruction.space != ptx::Space::Local &&
           (instruction.has("volatile") || instruction.has("relaxed") || instruction.has("acquire") ||
            instruction.has("cv"));
  }
  return is_fence(instruction) || instruction.opcode == "nanosleep";
}

bool Ordering::sees_other_ctas(const ptx::Instruction& instruction) const {
  if (instruction.space == ptx::Space::Shared || instruction.space == ptx::Space::SharedCluster ||
      instruction.opcode == "nanosleep") {
    return false;
  }
  if (is_fence(instruction)) return !instruction.has("cta") && !instruction.has("cluster");
  // The type of a tensor's reduction is not known until it runs.
  if (instruction.opcode == "cp") return instruction.has("reduce");
  // Integer updates whose results are ignored commute. Float sums round differently in each order.
  if (instruction.dataflow == ptx::Dataflow::Atomic &&
      (ptx::is_float(instruction.type()) || instruction.has("exch") || instruction.has("cas"))) {
    return true;
  }
  return polls(instruction);
}

}  // namespace ptxemu
