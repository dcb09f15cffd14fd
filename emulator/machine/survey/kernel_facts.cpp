#include "emulator/machine/survey/kernel_facts.h"

#include <algorithm>
#include <boost/container/small_vector.hpp>

#include "emulator/machine/exec/launch_context.h"

namespace ptxemu {
namespace {

bool may_be_global(ptx::Space space) { return space == ptx::Space::Generic || space == ptx::Space::Global; }

// False if the op may go anywhere.
bool add_anchor(std::vector<Anchor>& anchors, const OpInfo& info) {
  if (!info.memory) return !may_be_global(info.space) && !info.has(kAsyncCopy);
  const std::optional<Anchor>& anchor = info.memory->anchor;
  if (!may_be_global(info.memory->space) || (anchor && !may_be_global(anchor->space))) return true;
  if (!anchor || (anchor->address.slot.bank() != Bank::Launch && !anchor->address.is_literal())) return false;
  const auto is_same = [&](const Anchor& other) { return other.address.slot == anchor->address.slot; };
  if (std::ranges::none_of(anchors, is_same)) anchors.push_back(*anchor);
  return true;
}

uint64_t address_in(const LaunchContext& context, const Anchor& anchor) {
  const Slot slot = anchor.address.slot;
  const Cell& cell = (slot.bank() == Bank::Launch ? context.cells : context.program().literals)[slot.cell()];
  return cell[0] | (anchor.address.width == Width::Double ? uint64_t{cell[1]} << 32 : 0);
}

}  // namespace

bool is_wide_update(const OpInfo& info) {
  return info.is(Opcode::Atom, Opcode::Red) && info.scope >= MemoryScope::Gpu &&
         info.combine != Combine::Exch && info.combine != Combine::Cas;
}

KernelFacts::KernelFacts(const Program& program) {
  for (const Routine& routine : program.routines) {
    for (const OpInfo& info : routine.infos) {
      signals |= program.ctas_see_each_other() &&
                 (info.is(Opcode::Fence) || (info.is_strong() && !is_wide_update(info)));
      fences_system |= info.is(Opcode::Fence) && info.scope == MemoryScope::System;
      is_asynchronous |= info.has(kAsyncCopy, kMbarrier, kTcgen05) || (info.memory && is_irregular(info));
      if (info.memory && info.dataflow() == Dataflow::Atomic) atomics_.push_back(&*info.memory);
      has_irregular_accesses |= info.has(kOwnAccesses, kImage);
      if (info.has(kMbarrier) || !(info.accesses_memory() || info.has(kOwnAccesses))) continue;
      if (info.dataflow() != Dataflow::Load) writes_anywhere_ |= !add_anchor(written_, info);
      if (info.dataflow() != Dataflow::Store || !info.memory) reads_anywhere_ |= !add_anchor(read_, info);
    }
  }
}

std::optional<UpdateName> KernelFacts::constant_stored_by(const OpInfo& info) const {
  if (!info.is(Opcode::St) || info.is_strong() || info.sources.size() != 2) return std::nullopt;
  const MemoryOperand& store = *info.memory;
  const auto may_meet = [&](const MemoryOperand* atomic) {
    if (store.anchor && atomic->anchor) return store.anchor->address.slot == atomic->anchor->address.slot;
    return store.space == atomic->space || store.space == ptx::Space::Generic ||
           atomic->space == ptx::Space::Generic;
  };
  const std::optional<uint64_t> bits = info.routine->def_use.constant(info.sources.back());
  if (!bits || std::ranges::any_of(atomics_, may_meet)) return std::nullopt;
  return UpdateName{store.bytes, *bits};
}

bool KernelFacts::can_repeat(const LaunchContext& context) const {
  if (reads_anywhere_ || writes_anywhere_) return false;
  boost::container::small_vector<AllocationRef, 4> outputs;
  for (const std::vector<Anchor>* anchors : {&written_, &read_}) {
    for (const Anchor& anchor : *anchors) {
      const uint64_t address = address_in(context, anchor);
      if (address == 0) continue;
      AllocationRef allocation = context.memory.find(DeviceAddress{address});
      if (!allocation || (anchors == &read_ && std::ranges::count(outputs, allocation) != 0)) return false;
      if (anchors == &written_) outputs.push_back(std::move(allocation));
    }
  }
  return true;
}

}  // namespace ptxemu
