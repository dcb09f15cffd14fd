#include "emulator/lower/routine.h"

#include <algorithm>

#include "emulator/common/float_format.h"
#include "emulator/ir/analysis/anchors.h"
#include "emulator/ir/matrix.h"
#include "emulator/isa/glue.h"
#include "emulator/lower/block_order.h"
#include "emulator/lower/instruction.h"
#include "emulator/lower/local_arrays.h"
#include "emulator/lower/math_library.h"
#include "emulator/lower/ordering.h"
#include "emulator/lower/shortcuts.h"
#include "emulator/lower/slots.h"
#include "emulator/lower/undefined_integers.h"
#include "emulator/machine/poison/integer_poison.h"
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
        position_(order.flow.blocks.size()),
        first_op_(order.flow.blocks.size()),
        latch_op_(order.flow.blocks.size()),
        heads_loop_(order.flow.blocks.size()) {
    for (uint32_t i = 0; i < order.order.size(); ++i) position_[order.order[i]] = i;
    for (const Loop& loop : order.loops) heads_loop_[order.order[loop.first]] = &loop;
  }

  void run(ProgramScope& scope) {
    auto loop = order_.loops.begin();
    for (uint32_t position = 1; position < order_.order.size(); ++position) {  // the entry is empty
      const uint32_t index = order_.order[position];
      const ptx::BasicBlock& block = order_.flow.blocks[index];
      if (falls_in() && is_join(index)) glue(block.begin, Opcode::Join, isa::join());
      first_op_[index] = draft_.ops.size();
      if (heads_loop_[index] != nullptr && may_wait(*heads_loop_[index], scope))
        glue(block.begin, Opcode::Poll, isa::poll());
      for (uint32_t i = block.begin; i < block.end; ++i) lowering_.lower(i);
      const ptx::Instruction& last = function_.body[block.end - 1];
      for (const uint32_t target : ptx::branch_targets(function_, last))
        add_target(order_.flow.block_of[target], position);

      const auto closing =
          std::find_if(loop, order_.loops.end(), [&](const Loop& each) { return each.last != position; });
      const bool latches = std::any_of(loop, closing, [&](const Loop& each) { return needs_latch(each); });
      if (ptx::falls_through(last) && (latches || position_[index + 1] != position + 1))
        jump(block.end - 1, index + 1, position);
      for (; loop != closing; ++loop) {
        if (needs_latch(*loop)) add_latch(order_.order[loop->first]);
      }
    }
    for (const auto& [op, index, block, to_latch] : pending_) {
      draft_.ops[op].info.targets[index] =
          static_cast<int32_t>((to_latch ? latch_op_ : first_op_)[block] - op);
    }
  }

 private:
  struct PendingTarget {
    size_t op, index;
    uint32_t block;
    bool to_latch;
  };

  void glue(uint32_t instruction, Opcode opcode, const isa::Semantics& semantics) {
    DraftOp& op = draft_.ops.emplace_back();
    op.info = {.function = &function_, .instruction = &function_.body[instruction], .glue = true};
    op.become(opcode).semantics = semantics;
  }

  // Branches look for waiting lanes themselves.
  bool falls_in() const {
    return !draft_.ops.empty() && draft_.ops.back().info.falls_through() &&
           draft_.ops.back().info.targets.empty();
  }

  bool is_join(uint32_t block) const {
    return std::ranges::count_if(order_.flow.blocks[block].predecessors,
                                 [&](uint32_t from) { return position_[from] < position_[block]; }) > 1;
  }

  // Lanes that go round early, by a `continue`, must wait for the others at the loop's end.
  bool needs_latch(const Loop& loop) const {
    return std::ranges::any_of(order_.flow.blocks[order_.order[loop.first]].predecessors, [&](uint32_t from) {
      return position_[from] >= loop.first && position_[from] != loop.last;
    });
  }

  bool may_wait(const Loop& loop, ProgramScope& scope) const {
    std::vector<uint32_t> body;
    for (uint32_t position = loop.first; position <= loop.last; ++position) {
      const ptx::BasicBlock& block = order_.flow.blocks[order_.order[position]];
      for (uint32_t i = block.begin; i < block.end; ++i) body.push_back(i);
    }
    const auto polls = [&](uint32_t each) {
      return function_.body[each].opcode == "call" || ordering_.polls(each);
    };
    if (scope.polls && std::ranges::any_of(body, polls)) return true;
    if (!ordering_.stands_still(body)) return false;
    scope.program.order_matters = true;  // it may be waiting for another block
    return true;
  }

  void add_target(uint32_t block, uint32_t from_position) {
    std::vector<int32_t>& targets = draft_.ops.back().info.targets;
    const bool to_latch = position_[block] <= from_position && needs_latch(*heads_loop_[block]);
    pending_.push_back({draft_.ops.size() - 1, targets.size(), block, to_latch});
    targets.push_back(0);
  }

  void jump(uint32_t instruction, uint32_t block, uint32_t from_position) {
    glue(instruction, Opcode::Bra, isa::jump());
    add_target(block, from_position);
  }

  void add_latch(uint32_t header) {
    latch_op_[header] = draft_.ops.size();
    glue(order_.flow.blocks[header].begin, Opcode::Bra, isa::jump());
    draft_.ops.back().info.targets = {static_cast<int32_t>(first_op_[header] - latch_op_[header])};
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

bool may_leave_finite(const OpInfo& info, ptx::Type type) {
  if (!ptx::is_float(type) || ptx::bits_of(ptx::element_of(type)) < 16 || info.has(Flag::Sat)) return false;
  if (!info.is(Opcode::Cvt)) return !info.has(kStaysFinite);
  return type != ptx::Type::F64 && type != info.source_type &&
         (type != ptx::Type::F32 || info.source_type == ptx::Type::F64);
}

// See Op::watch.
uint32_t watch_of(const OpInfo& info) {
  if (info.matrix && ptx::is_float(info.matrix->result().type))
    return exponent_bits(info.results.front().type);
  if (info.dataflow() != Dataflow::Compute && info.dataflow() != Dataflow::Atomic) return 0;
  const ptx::Type type = info.dataflow() == Dataflow::Atomic ? info.type : info.results.front().type;
  if (!may_leave_finite(info, type)) return 0;
  const bool flushes = type == ptx::Type::F32 && info.has(Flag::Ftz) && info.has(kMultiplies, kSums);
  return exponent_bits(type) | (flushes ? Op::kWatchZeros : 0);
}

// Fills in what the handler reads.
void bind(Op& op, OpInfo& info, const isa::Semantics& semantics, ProgramScope& scope) {
  op.info = &info;
  info.body = semantics.build_for(scope.options.vectors);
  if (scope.options.watch_floats && needs_integer_watch(scope.module, info))
    info.unwatched = std::exchange(info.body, run_unless_undefined);
  if (op.watch != 0) info.float_site = scope.program.float_sites++;
  op.run = info.body;
  op.mode = info.targets.empty() ? semantics.mode : info.targets.front();
  size_t used = 0;
  for (const auto* values : {&info.results, &info.sources}) {
    for (const Value& value : *values) {
      if (used < Op::kSlots) op.slots[used++] = value.slot;
    }
  }
  if (info.guard && info.is(Opcode::Bra)) {
    op.slots[0] = info.guard->slot;  // a conditional branch reads its guard itself
  } else if (info.guard) {
    op.run = info.control() == Control::Next ? isa::run_guarded : isa::run_guarded_control;
  } else if (info.needs_supervision()) {
    op.run = isa::run_supervised;
  }
  if (info.memory) {
    op.site = ++scope.program.memory_sites;
    info.memory->access = semantics.access;
  }
}

}  // namespace

Result<void> lower_routine(ProgramScope& scope, const ptx::Function& function, Routine& routine) {
  const auto rewritten = std::make_shared<ptx::Function>(function);
  std::vector<InstructionOrigin> origins = do_as_ptxas(*rewritten, scope.options.floats);
  append_return(scope.module, *rewritten, origins);
  routine.function = rewritten;

  Result<FrameLayout> frame =
      lay_out_frame(scope.module, function, scope.frames_with_locals, scope.addresses);
  if (!frame) return frame.error();
  routine.frame = *std::move(frame);
  scope.frames_with_locals += routine.frame.locals.empty() ? 0 : 1;
  move_arrays(function, routine.frame, *rewritten);
  const Result<BlockOrder> order = order_blocks(*rewritten);
  if (!order) return order.error();

  Draft draft{routine};
  InstructionLowering lowering(scope, function, routine, origins, draft);
  lowering.begin();
  Emitter(*rewritten, *order, lowering, draft).run(scope);
  std::vector<isa::Semantics> semantics;
  routine.infos.reserve(draft.ops.size());
  for (DraftOp& op : draft.ops) {
    op.info.routine = &routine;
    routine.ops.push_back({.watch = scope.options.watch_floats ? watch_of(op.info) : 0});
    routine.infos.push_back(std::move(op.info));
    semantics.push_back(op.semantics);
  }

  routine.reported = std::vector<std::atomic<bool>>(routine.ops.size());
  routine.def_use = DefUse(routine);
  find_anchors(scope.module, routine);
  if (scope.options.watch_floats) recognise_math_library(scope.module, routine);
  routine.flow = FlowGraph(routine);
  assign_slots(routine);
  for (unsigned i = 0; i < kLocksteps; ++i) routine.strides[i] = Strides(routine, static_cast<Lockstep>(i));
  for (size_t i = 0; i < semantics.size(); ++i) bind(routine.ops[i], routine.infos[i], semantics[i], scope);
  choose_shortcuts(routine, semantics, scope.options.vectors);
  return {};
}

}  // namespace ptxemu
