#include "emulator/lower/routine.h"

#include <algorithm>

#include "emulator/isa/glue.h"
#include "emulator/lower/anchors.h"
#include "emulator/lower/block_order.h"
#include "emulator/lower/instruction.h"
#include "emulator/lower/ordering.h"
#include "emulator/lower/shortcuts.h"
#include "emulator/lower/slots.h"
#include "emulator/lower/traits.h"
#include "frontend/ptxas/fuse.h"
#include "frontend/verifier.h"

namespace ptxemu {
namespace {

std::vector<InstructionOrigin> do_as_ptxas(ptx::Function& function, LoweringOptions::Floats floats) {
  if (floats == LoweringOptions::Floats::Fused) return fuse_products(function);
  if (floats == LoweringOptions::Floats::Simplified) return simplify_floats(function);
  std::vector<InstructionOrigin> origins(function.body.size());
  for (uint32_t i = 0; i < origins.size(); ++i) origins[i].instruction = i;
  return origins;
}

// Running off the end of a function returns from it.
void append_return(const ptx::Module& module, ptx::Function& function,
                   std::vector<InstructionOrigin>& origins) {
  ptx::Instruction& last = function.body.emplace_back();
  last.opcode = last.spelling = "ret";
  last.line = function.line;
  ptx::verify(module, function, last);
  origins.push_back({.glue = true});
}

// Emits blocks in their order, with the glue that makes lanes meet.
class Emitter {
 public:
  Emitter(const ptx::Function& function, const BlockOrder& order, InstructionLowering& lowering, Draft& draft)
      : function_(function),
        ordering_(function),
        order_(order),
        lowering_(lowering),
        draft_(draft),
        position_(order.blocks.size()),
        first_op_(order.blocks.size()),
        latch_op_(order.blocks.size()),
        heads_loop_(order.blocks.size()) {
    for (uint32_t i = 0; i < order.order.size(); ++i) position_[order.order[i]] = i;
    for (const Loop& loop : order.loops) heads_loop_[order.order[loop.first]] = &loop;
  }

  void run(ProgramScope& scope) {
    auto loop = order_.loops.begin();
    for (uint32_t position = 0; position < order_.order.size(); ++position) {
      const uint32_t index = order_.order[position];
      const BasicBlock& block = order_.blocks[index];
      if (falls_in() && is_join(index)) glue(block.begin, isa::join());
      first_op_[index] = draft_.ops.size();
      if (heads_loop_[index] != nullptr && may_wait(*heads_loop_[index], scope))
        glue(block.begin, isa::poll()).parks = true;
      for (uint32_t i = block.begin; i < block.end; ++i) lowering_.lower(i);
      for (const uint32_t target : branch_targets(function_, function_.body[block.end - 1])) {
        add_target(order_.block_at[target], position);
      }

      const auto closing =
          std::find_if(loop, order_.loops.end(), [&](const Loop& each) { return each.last != position; });
      const bool latches = std::any_of(loop, closing, [&](const Loop& each) { return needs_latch(each); });
      if (block.falls_to && (latches || position_[*block.falls_to] != position + 1))
        jump(block.end - 1, *block.falls_to, position);
      for (; loop != closing; ++loop) {
        if (needs_latch(*loop)) add_latch(order_.order[loop->first]);
      }
    }
    for (const auto& [op, index, block, to_latch] : pending_) {
      draft_.ops[op].targets[index] = to_latch ? latch_op_[block] : first_op_[block];
    }
  }

 private:
  struct PendingTarget {
    size_t op, index;
    uint32_t block;
    bool to_latch;
  };

  DraftOp& glue(uint32_t instruction, const isa::Semantics& semantics) {
    DraftOp& op = draft_.ops.emplace_back();
    op.info = {.function = &function_, .instruction = &function_.body[instruction], .glue = true};
    op.semantics = semantics;
    return op;
  }

  // Branches look for waiting lanes themselves.
  bool falls_in() const {
    return !draft_.ops.empty() && draft_.ops.back().falls_through && draft_.ops.back().targets.empty();
  }

  bool is_join(uint32_t block) const {
    return std::ranges::count_if(order_.blocks[block].predecessors,
                                 [&](uint32_t from) { return position_[from] < position_[block]; }) > 1;
  }

  // Lanes that go round early, by a `continue`, must wait for the others at the loop's end.
  bool needs_latch(const Loop& loop) const {
    return std::ranges::any_of(order_.blocks[order_.order[loop.first]].predecessors, [&](uint32_t from) {
      return position_[from] >= loop.first && position_[from] != loop.last;
    });
  }

  bool may_wait(const Loop& loop, ProgramScope& scope) const {
    std::vector<const ptx::Instruction*> body;
    for (uint32_t position = loop.first; position <= loop.last; ++position) {
      const BasicBlock& block = order_.blocks[order_.order[position]];
      for (uint32_t i = block.begin; i < block.end; ++i) body.push_back(&function_.body[i]);
    }
    const auto polls = [&](const ptx::Instruction* each) {
      return each->opcode == "call" || ordering_.polls(*each);
    };
    if (scope.polls && std::ranges::any_of(body, polls)) return true;
    if (!stands_still(body)) return false;
    scope.program.order_matters = true;  // it may be waiting for another block
    return true;
  }

  void add_target(uint32_t block, uint32_t from_position) {
    std::vector<uint32_t>& targets = draft_.ops.back().targets;
    const bool to_latch = position_[block] <= from_position && needs_latch(*heads_loop_[block]);
    pending_.push_back({draft_.ops.size() - 1, targets.size(), block, to_latch});
    targets.push_back(0);
  }

  void jump(uint32_t instruction, uint32_t block, uint32_t from_position) {
    glue(instruction, isa::jump()).falls_through = false;
    add_target(block, from_position);
  }

  void add_latch(uint32_t header) {
    latch_op_[header] = draft_.ops.size();
    DraftOp& latch = glue(order_.blocks[header].begin, isa::jump());
    latch.falls_through = false;
    latch.targets = {first_op_[header]};
  }

  const ptx::Function& function_;
  const Ordering ordering_;
  const BlockOrder& order_;
  InstructionLowering& lowering_;
  Draft& draft_;
  std::vector<uint32_t> position_;  // these four are by block
  std::vector<uint32_t> first_op_;
  std::vector<uint32_t> latch_op_;
  std::vector<const Loop*> heads_loop_;
  std::vector<PendingTarget> pending_;
};

Op assemble(DraftOp& draft, uint32_t index, ProgramScope& scope) {
  OpInfo& info = draft.info;
  Op op{.preserve = draft.keeps_inactive_lanes ? LaneMask::all() : LaneMask{},
        .watch = draft.watch,
        .mode = draft.semantics.mode};
  info.parks = draft.parks;
  info.role = draft.semantics.role;
  op.run = info.body = draft.semantics.build_for(scope.options.vectors);

  size_t used = 0;
  for (const auto* values : {&info.results, &info.sources}) {
    for (const Value& value : *values) {
      if (used < Op::kSlots) op.slots[used++] = value.slot;
    }
  }
  for (const uint32_t target : draft.targets) info.targets.push_back(static_cast<int32_t>(target - index));
  if (!info.targets.empty()) op.mode = info.targets.front();

  if (info.guard && info.sources.empty() && !info.targets.empty()) {
    op.slots[0] = info.guard->slot;  // a conditional branch reads its guard itself
  } else if (info.guard) {
    op.run = draft.parks || !draft.targets.empty() ? isa::run_guarded_control : isa::run_guarded;
  } else if (draft.needs_supervision) {
    op.run = isa::run_supervised;
  }
  if (info.memory) {
    op.site = ++scope.program.memory_sites;
    info.memory->access = draft.semantics.access;
  }
  return op;
}

}  // namespace

Result<void> lower_routine(ProgramScope& scope, const ptx::Function& function, Routine& routine) {
  const auto rewritten = std::make_shared<ptx::Function>(function);
  std::vector<InstructionOrigin> origins = do_as_ptxas(*rewritten, scope.options.floats);
  append_return(scope.module, *rewritten, origins);
  routine.function = rewritten;

  Result<FrameLayout> frame = lay_out_frame(scope.module, function, scope.addresses);
  if (!frame) return frame.error();
  routine.frame = *std::move(frame);
  const Result<BlockOrder> order = order_blocks(*rewritten);
  if (!order) return order.error();

  Draft draft;
  InstructionLowering lowering(scope, function, routine, origins, draft);
  lowering.begin();
  Emitter(*rewritten, *order, lowering, draft).run(scope);
  find_anchors(scope.module, draft);
  describe_poison(scope, draft);
  SlotAssignment slots = assign_slots(draft);
  for (const DraftRegister& reg : draft.registers) routine.temporaries.push_back(reg.temporary);
  routine.register_cells = slots.cells;
  routine.read_before_written = std::move(slots.read_before_written);

  for (uint32_t i = 0; i < draft.ops.size(); ++i) routine.ops.push_back(assemble(draft.ops[i], i, scope));
  choose_shortcuts(scope, draft, routine);
  routine.infos.reserve(draft.ops.size());
  for (uint32_t i = 0; i < draft.ops.size(); ++i)
    routine.ops[i].info = &routine.infos.emplace_back(std::move(draft.ops[i].info));
  return {};
}

}  // namespace ptxemu
