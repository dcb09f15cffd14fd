#include "emulator/lower/ordering.h"

#include <algorithm>
#include <set>

#include "emulator/lower/draft.h"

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

template <class Visit>
void for_each_part(const ptx::Operand& operand, Visit visit) {
  visit(operand);
  for (const ptx::Operand& element : operand.elements) for_each_part(element, visit);
}

bool only_looks(const ptx::Instruction& instruction) {
  using enum ptx::Dataflow;
  const ptx::Dataflow flow = instruction.dataflow;
  return instruction.opcode != "mbarrier" &&
         (is_one_of(instruction.opcode, {"ld", "bra", "bar", "barrier", "shfl", "vote"}) || flow == Copy ||
          flow == Bytewise || flow == Select || flow == Compute);
}

}  // namespace

bool is_volatile_load(const ptx::Instruction& instruction) {
  return instruction.opcode == "ld" && instruction.space != ptx::Space::Local &&
         (instruction.has("volatile") || instruction.has("relaxed") || instruction.has("acquire") ||
          instruction.has("cv"));
}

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
  return is_volatile_load(instruction) || is_fence(instruction) || instruction.opcode == "nanosleep";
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

bool stands_still(std::span<const ptx::Instruction* const> loop) {
  std::set<uint32_t> written;
  std::set<uint32_t> read_first;
  bool moves = false;
  for (auto each = loop.begin(); each != loop.end() && !moves; ++each) {
    const ptx::Instruction& instruction = **each;
    moves = !only_looks(instruction);
    for (const ptx::Operand& operand : instruction.operands) {
      for_each_part(operand, [&](const ptx::Operand& part) {
        moves |= part.kind == Kind::Special &&
                 (part.name.starts_with("clock") || part.name.starts_with("globaltimer"));
        if (part.kind == Kind::Register && part.access != ptx::Access::Write && !written.contains(part.index))
          read_first.insert(part.index);
      });
    }
    for (const ptx::Operand& operand : instruction.operands) {
      for_each_part(operand, [&](const ptx::Operand& part) {
        if (part.kind != Kind::Register || part.access == ptx::Access::Read) return;
        moves |= read_first.contains(part.index);
        written.insert(part.index);
      });
    }
  }
  return !moves;
}

}  // namespace ptxemu
