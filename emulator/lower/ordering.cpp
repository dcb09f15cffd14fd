#include "emulator/lower/ordering.h"

#include <set>

#include "emulator/lower/decode.h"
#include "frontend/references.h"

namespace ptxemu {
namespace {

using Kind = ptx::Operand::Kind;

bool is_read(const ptx::Operand& it) { return it.kind == Kind::Register && it.access != ptx::Access::Write; }
bool is_written(const ptx::Operand& it) {
  return it.kind == Kind::Register && it.access != ptx::Access::Read;
}

bool orders_memory(const OpForm& form) {
  return form.is(Opcode::Fence) && !form.has(Flag::Proxy, Flag::MbarrierInit);
}

}  // namespace

Ordering::Ordering(const ptx::Function& function) : function_(function), read_(function.registers.size()) {
  for (const ptx::Instruction& instruction : function.body) {
    forms_.push_back(decode(instruction));
    ptx::for_each_operand(instruction.operands, [this](const ptx::Operand& operand) {
      if (is_read(operand)) read_[operand.index] = true;
    });
  }
  for (const ptx::Operand& result : function.results) {
    if (result.kind == Kind::Register) read_[result.index] = true;
  }
}

bool Ordering::result_is_used(uint32_t instruction) const {
  bool used = false;
  ptx::for_each_operand(function_.body[instruction].operands, [&](const ptx::Operand& operand) {
    used |= is_written(operand) && read_[operand.index];
  });
  return used;
}

bool Ordering::polls(uint32_t instruction) const {
  const OpForm& form = forms_[instruction];
  if (form.is(Opcode::Atom)) return result_is_used(instruction);
  if (form.is(Opcode::Ld)) return form.is_strong() && form.space != ptx::Space::Local;
  return orders_memory(form) || form.is(Opcode::Nanosleep);
}

bool Ordering::sees_other_ctas(uint32_t instruction) const {
  using enum ptx::Space;
  const OpForm& form = forms_[instruction];
  if (orders_memory(form)) return form.scope >= MemoryScope::Gpu;
  if (form.is(Opcode::TryCancel)) return true;
  if (form.space == Shared || form.space == SharedCluster || form.space == Local) return false;
  if (form.is(Opcode::CpReduce)) return true;  // the type of a tensor's is not known until it runs
  return form.is(Opcode::Ld, Opcode::Atom, Opcode::Red) && form.is_strong() &&
         order_dependence(form, result_is_used(instruction)) != OrderDependence::None;
}

bool Ordering::only_sums(uint32_t instruction) const {
  const OpForm& form = forms_[instruction];
  return form.is(Opcode::Atom, Opcode::Red) && form.adds_floats() && !result_is_used(instruction) &&
         !form.acquires() && !form.releases();
}

bool Ordering::stands_still(std::span<const uint32_t> loop) const {
  using enum Opcode;
  std::set<uint32_t> written;
  std::set<uint32_t> read_first;
  bool moves = false;
  for (auto each = loop.begin(); each != loop.end() && !moves; ++each) {
    const OpForm& form = forms_[*each];
    const std::vector<ptx::Operand>& operands = function_.body[*each].operands;
    moves = !form.only_computes() && !form.is(Ld, Bra, Bar, BarWarp, BarCluster, Shfl, Vote);
    ptx::for_each_operand(operands, [&](const ptx::Operand& it) {
      moves |=
          it.kind == Kind::Special && (it.name.starts_with("clock") || it.name.starts_with("globaltimer"));
      if (is_read(it) && !written.contains(it.index)) read_first.insert(it.index);
    });
    ptx::for_each_operand(operands, [&](const ptx::Operand& it) {
      if (!is_written(it)) return;
      moves |= read_first.contains(it.index);
      written.insert(it.index);
    });
  }
  return !moves;
}

bool has_atomics_last(const Routine& kernel) {
  using enum ptx::Space;
  bool has_met = false;
  for (const OpInfo& op : kernel.infos) {
    has_met |= op.is(Opcode::Bar);
    if (op.is(Opcode::TryCancel, Opcode::CpReduce)) return false;
    const ptx::Space space = op.memory ? op.memory->space : op.space;
    if (!op.accesses_memory() || !op.is_strong() || (space != Global && space != Generic)) continue;
    if (!has_met || !op.memory || !op.is(Opcode::Atom, Opcode::Red) || kernel.flow.block_at(op.index()).loop)
      return false;
  }
  return true;
}

}  // namespace ptxemu
