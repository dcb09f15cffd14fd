#include "emulator/lower/shortcuts.h"

#include <algorithm>

#include "emulator/isa/indexing.h"
#include "emulator/isa/lanewise.h"

namespace ptxemu {
namespace {

class ShortcutChooser {
 public:
  ShortcutChooser(const Routine& routine, std::span<const isa::Semantics> semantics, Lockstep lockstep)
      : routine_(routine),
        ops_(routine.infos),
        semantics_(semantics),
        strides_(routine.strides[static_cast<size_t>(lockstep)]),
        in_rows_(routine.strides[static_cast<size_t>(Lockstep::KeptInRows)]),
        in_segments_(lockstep == Lockstep::KeptInSegments) {}

  // Empty if the op's own handler is the best.
  isa::Builds choose(uint32_t op) const {
    if (!has_shortcuts(op)) return {};
    const OpInfo& info = ops_[op];
    const isa::Shortcuts& shortcuts = *semantics_[op].shortcuts;
    if (info.memory) return choose_access(info, shortcuts);
    const bool uniform = std::ranges::all_of(
        info.sources, [this](const Value& source) { return strides_.is_uniform(source); });
    if (info.unwatched != nullptr) return uniform ? isa::kOnceForAll.scalar : isa::Builds{};
    if (shortcuts.then_branch[0] != nullptr && branches_on(op + 1, info.results.front()))
      return uniform ? shortcuts.scalar_then_branch : shortcuts.then_branch;
    return uniform ? shortcuts.scalar : choose_indexing(op);
  }

 private:
  bool has_shortcuts(uint32_t op) const {
    return semantics_[op].shortcuts != nullptr && !ops_[op].guard && !ops_[op].needs_supervision();
  }

  bool is(uint32_t op, Opcode opcode) const { return has_shortcuts(op) && ops_[op].is(opcode); }

  bool branches_on(uint32_t op, const Value& predicate) const {
    return ops_[op].is(Opcode::Bra) && ops_[op].guard && ops_[op].guard->reg == predicate.reg;
  }

  // Given that the next op reads the result.
  bool serves_only_next(uint32_t op) const {
    return routine_.def_use.readers(ops_[op].results.front()).size() == 1 &&
           routine_.flow.block_of[op] == routine_.flow.block_of[op + 1];
  }

  isa::Builds choose_access(const OpInfo& info, const isa::Shortcuts& shortcuts) const {
    const MemoryOperand& memory = *info.memory;
    const Value& address = info.sources.front();
    if (memory.space == ptx::Space::Local || memory.space == ptx::Space::Param) return {};
    if (strides_.is_uniform(address)) return shortcuts.scalar;
    if (strides_.of(address) == memory.bytes) return shortcuts.row;
    if (!in_segments_) return {};
    if (in_rows_.is_uniform(address)) return shortcuts.segment_scalars;
    return in_rows_.of(address) == memory.bytes ? shortcuts.segment_rows : isa::Builds{};
  }

  // A routine ends in a return, so an op that falls through has a next one.
  isa::Builds choose_indexing(uint32_t op) const {
    const OpInfo& product = ops_[op];
    if (product.sources.size() != 2 || product.results[0].width != Width::Double || !is(op, Opcode::Mul) ||
        !product.has(Flag::Wide) || !is(op + 1, Opcode::Add)) {
      return {};
    }
    const OpInfo& sum = ops_[op + 1];
    const auto is_product = [&](size_t source) { return sum.sources[source].reg == product.results[0].reg; };
    if (ptx::is_float(sum.type) || sum.results.size() != 1 || is_product(0) == is_product(1)) return {};

    const Value& factor = product.sources[1];
    const OpInfo& load = ops_[op + 2];
    if (is(op + 2, Opcode::Ld) && load.memory->space == ptx::Space::Global && load.results.size() == 1 &&
        load.memory->bytes >= 4 && load.sources[0].reg == sum.results[0].reg && serves_only_next(op) &&
        serves_only_next(op + 1) && factor.is_literal() && factor.literal == load.memory->bytes &&
        strides_.is_uniform(sum.sources[is_product(0) ? 1 : 0])) {
      return isa::index_and_load(load.memory->bytes, strides_.of(product.sources[0]) == 1);
    }
    return isa::index_and_add(ptx::is_signed(product.type), !serves_only_next(op));
  }

  const Routine& routine_;
  std::span<const OpInfo> ops_;
  std::span<const isa::Semantics> semantics_;
  const Strides& strides_;
  const Strides& in_rows_;  // which hold within each segment too
  bool in_segments_;
};

}  // namespace

void choose_shortcuts(Routine& routine, std::span<const isa::Semantics> semantics, VectorIsa vectors) {
  for (unsigned lockstep = 0; lockstep < kLocksteps; ++lockstep) {
    const ShortcutChooser chooser(routine, semantics, static_cast<Lockstep>(lockstep));
    for (uint32_t op = 0; op < routine.ops.size(); ++op) {
      const Handler shortcut = chooser.choose(op)[static_cast<size_t>(vectors)];
      routine.shortcuts[lockstep].push_back(shortcut != nullptr ? shortcut : routine.ops[op].run);
    }
  }
}

}  // namespace ptxemu
