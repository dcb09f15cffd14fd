#include "emulator/lower/shortcuts.h"

#include "emulator/isa/indexing.h"
#include "emulator/lower/definitions.h"
#include "emulator/lower/strides.h"

namespace ptxemu {
namespace {

class ShortcutChooser {
 public:
  ShortcutChooser(const ProgramScope& scope, const Draft& draft, const Routine& routine)
      : ops_(draft.ops),
        definitions_(scope.program, draft),
        strides_(draft, definitions_, routine.read_before_written),
        in_rows_(strides_),
        is_target_(ops_.size()),
        reads_(draft.registers.size()) {
    in_rows_.assume(Lockstep::KeptInRows);
    for (const DraftOp& op : ops_) {
      for (const uint32_t target : op.targets) is_target_[target] = true;
      for_each_read(op.info, [this](const Value& value) {
        if (value.is_register()) ++reads_[value.reg];
      });
    }
  }

  void assume(Lockstep lockstep) {
    in_segments_ = lockstep == Lockstep::KeptInSegments;
    strides_.assume(lockstep);
  }

  // Empty if the op's own handler is the best.
  isa::Builds choose(uint32_t op) const {
    if (!has_shortcuts(op)) return {};
    const OpInfo& info = ops_[op].info;
    const isa::Shortcuts& shortcuts = *ops_[op].semantics.shortcuts;
    if (info.memory) return choose_access(info, shortcuts);
    const bool uniform = std::ranges::all_of(
        info.sources, [this](const Value& source) { return strides_.is_uniform(source); });
    if (shortcuts.then_branch[0] != nullptr && branches_on(op + 1, info.results.front()))
      return uniform ? shortcuts.scalar_then_branch : shortcuts.then_branch;
    return uniform ? shortcuts.scalar : choose_indexing(op);
  }

 private:
  bool has_shortcuts(uint32_t op) const {
    const DraftOp& draft = ops_[op];
    return draft.semantics.shortcuts != nullptr && !draft.info.guard && !draft.needs_supervision;
  }

  bool is(uint32_t op, std::string_view opcode) const {
    return has_shortcuts(op) && !ops_[op].info.glue && ops_[op].info.instruction->opcode == opcode;
  }

  bool branches_on(uint32_t op, const Value& predicate) const {
    const DraftOp& draft = ops_[op];
    return draft.semantics.role == Role::Jump && draft.info.guard && draft.info.guard->reg == predicate.reg;
  }

  // Given that the next op reads the result.
  bool serves_only_next(uint32_t op) const {
    return reads_[ops_[op].info.results.front().reg] == 1 && !is_target_[op + 1];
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
    const OpInfo& product = ops_[op].info;
    if (product.sources.size() != 2 || product.results[0].width != Width::Double || !is(op, "mul") ||
        !product.instruction->has("wide") || !is(op + 1, "add")) {
      return {};
    }
    const OpInfo& sum = ops_[op + 1].info;
    const auto is_product = [&](size_t source) { return sum.sources[source].reg == product.results[0].reg; };
    if (ptx::is_float(sum.instruction->type()) || sum.results.size() != 1 || is_product(0) == is_product(1))
      return {};

    const Value& factor = product.sources[1];
    const OpInfo& load = ops_[op + 2].info;
    if (is(op + 2, "ld") && load.memory && load.memory->space == ptx::Space::Global &&
        load.results.size() == 1 && load.memory->bytes >= 4 && load.sources[0].reg == sum.results[0].reg &&
        serves_only_next(op) && serves_only_next(op + 1) && !factor.is_register() &&
        definitions_.constant(factor) == load.memory->bytes &&
        strides_.is_uniform(sum.sources[is_product(0) ? 1 : 0])) {
      return isa::index_and_load(load.memory->bytes, strides_.of(product.sources[0]) == 1);
    }
    return isa::index_and_add(ptx::is_signed(product.instruction->type()), !serves_only_next(op));
  }

  const std::vector<DraftOp>& ops_;
  Definitions definitions_;
  Strides strides_;
  Strides in_rows_;  // which hold within each segment too
  bool in_segments_ = false;
  std::vector<bool> is_target_;  // by op
  std::vector<uint32_t> reads_;  // by register
};

}  // namespace

void choose_shortcuts(const ProgramScope& scope, const Draft& draft, Routine& routine) {
  ShortcutChooser chooser(scope, draft, routine);
  for (unsigned lockstep = 0; lockstep < kLocksteps; ++lockstep) {
    chooser.assume(static_cast<Lockstep>(lockstep));
    for (uint32_t op = 0; op < routine.ops.size(); ++op) {
      const Handler shortcut = chooser.choose(op)[static_cast<size_t>(scope.options.vectors)];
      routine.shortcuts[lockstep].push_back(shortcut != nullptr ? shortcut : routine.ops[op].run);
    }
  }
}

}  // namespace ptxemu
