#include "emulator/ir/analysis/anchors.h"

#include <algorithm>
#include <numeric>

namespace ptxemu {
namespace {

// What a register may hold, over all the writes to it.
struct Lineage {
  enum class Kind : uint8_t { Unset, Index, Pointer, Unknown };

  Kind kind = Kind::Unset;
  Anchor anchor;  // of a Pointer

  bool same_as(const Lineage& other) const {
    return kind == other.kind && (kind != Kind::Pointer || anchor.address.slot == other.anchor.address.slot);
  }
};
using LineageKind = Lineage::Kind;

Lineage either(const Lineage& a, const Lineage& b) {
  if (a.kind == LineageKind::Unset) return b;
  return b.kind == LineageKind::Unset || a.same_as(b) ? a : Lineage{LineageKind::Unknown};
}

Lineage sum(const Lineage& a, const Lineage& b) {
  if (a.kind == LineageKind::Unset || b.kind == LineageKind::Unset) return {};
  if (a.kind == LineageKind::Index) return b;
  return b.kind == LineageKind::Index ? a : Lineage{LineageKind::Unknown};
}

class LineageFinder {
 public:
  LineageFinder(const ptx::Module& module, const Routine& routine)
      : module_(module), registers_(routine.registers.size()) {
    std::vector<uint32_t> pending(routine.infos.size());
    std::iota(pending.rbegin(), pending.rend(), 0);
    while (!pending.empty()) {
      const OpInfo& info = routine.infos[pending.back()];
      pending.pop_back();
      for (size_t i = 0; i < info.results.size(); ++i) {
        Lineage& known = registers_[info.results[i].reg];
        const Lineage merged = either(known, of_result(info, i));
        if (merged.same_as(known)) continue;
        known = merged;
        std::ranges::copy(routine.def_use.readers(info.results[i]), std::back_inserter(pending));
      }
    }
  }

  Lineage of(const OpInfo& info, const Value& value) const {
    if (value.is_register()) return registers_[value.reg];
    if (value.slot.bank() == Bank::Launch && value.width == Width::Double)
      return {LineageKind::Pointer, {value}};
    const ptx::Variable* variable =
        value.operand != nullptr ? ptx::variable_of(module_, *info.function, *value.operand) : nullptr;
    if (variable == nullptr) return {LineageKind::Index};
    const bool generic =
        info.memory && info.memory->space == ptx::Space::Generic && &value == &info.sources.front();
    return {LineageKind::Pointer, {value, generic ? ptx::Space::Generic : variable->space}};
  }

 private:
  Lineage of_result(const OpInfo& info, size_t index) const {
    using enum Opcode;
    const auto source = [&](size_t i) { return of(info, info.sources[i]); };
    if (ptx::is_float(info.results[index].type) || info.results[index].width == Width::Predicate)
      return {LineageKind::Index};
    if (info.dataflow() == Dataflow::Copy && info.results.size() == info.sources.size()) return source(index);
    if (info.sources.empty() || info.memory || info.dataflow() == Dataflow::CrossLane)
      return {LineageKind::Unknown};

    // Whatever is scaled, or widened from 32 bits, is an index; or else it is a narrowed shared address.
    if (info.sources.size() == 1 && info.is(Resize, CvtInt, Cvt)) {
      const Lineage from = source(0);
      return from.kind == LineageKind::Unknown && info.sources[0].width == Width::Word
                 ? Lineage{LineageKind::Index}
                 : from;
    }
    if (info.is(Mul, Shl, Shr, Div, Rem)) return {LineageKind::Index};
    if (info.is(Add) && info.sources.size() == 2) return sum(source(0), source(1));
    if (info.is(Mad) && info.sources.size() == 3) return source(2);
    if (info.is(RowAddress)) return source(0);

    if (info.is(Selp)) return either(source(0), source(1));
    if (info.is(Sub) && source(1).kind == LineageKind::Index) return source(0);

    Lineage all{LineageKind::Index};
    for (size_t i = 0; i < info.sources.size(); ++i) all = sum(all, source(i));
    return all.kind == LineageKind::Pointer ? Lineage{LineageKind::Unknown} : all;
  }

  const ptx::Module& module_;
  std::vector<Lineage> registers_;
};

}  // namespace

void find_anchors(const ptx::Module& module, Routine& routine) {
  const LineageFinder lineages(module, routine);
  for (OpInfo& op : routine.infos) {
    for (AddressOperand& operand : op.addresses) {
      const Value& value = op.sources[operand.source];
      const Lineage address = lineages.of(op, value);
      if (address.kind != LineageKind::Pointer) continue;
      operand.anchor = address.anchor;
      if (!value.is_register()) operand.anchor->space = operand.space;
    }
    if (!op.memory) continue;
    const Lineage address = lineages.of(op, op.sources.front());
    if (address.kind == LineageKind::Pointer) op.memory->anchor = address.anchor;
  }
}

}  // namespace ptxemu
