#include "emulator/jit/translate/tracelet.h"

#include <algorithm>
#include <cassert>

#include "emulator/jit/abi.h"

namespace ptxemu::jit {
namespace {

constexpr unsigned kCellAlignment = alignof(Cell);

unsigned bits_in(Width width) { return width == Width::Predicate ? 1 : 32 * cells_of(width); }

}  // namespace

TraceletWriter::TraceletWriter(Analysis& known, bool silent)
    : analysis(known),
      ir(silent),
      silent_(silent),
      word_of_(known.routine.registers.size(), Plan::kNone),
      scalars_of_(word_of_.size()),
      mask_of_(known.parked.size(), Plan::kNone) {
  plan.tracelet_at.assign(analysis.routine.ops.size(), Plan::kNone);
  plan.call_at = plan.tracelet_at;
  ir.place(ir.label());
  ir.jump(dispatch_);
}

// ---- The order of things ----

void TraceletWriter::begin_block(uint32_t block, bool has_twins, bool twins) {
  has_twins_ = has_twins;
  is_twin_ = twins;
  block_ = block;
  live_ = analysis.liveness.at_start(block);
  if (!analysis.shapes[block]) analysis.shapes[block].emplace();
  shapes_ = *analysis.shapes[block];
  RegisterSet needed(live_.size());
  for (const uint32_t other : analysis.parked[block]) needed |= analysis.liveness.at_start(other);
  parked_cells_.assign(analysis.routine.register_cells, false);
  for_each_in(needed, [&](size_t reg) { parked_cells_[analysis.routine.registers[reg].slot.cell()] = true; });
}

uint32_t TraceletWriter::tracelet_at(uint32_t op) {
  if (plan.tracelet_at[op] == Plan::kNone) {
    plan.tracelet_at[op] = plan.tracelets.size();
    plan.tracelets.push_back({op});
    labels_.push_back(ir.label());
    side_exits_.emplace_back();
    twins_.push_back(ir.label());
  }
  return plan.tracelet_at[op];
}

Label TraceletWriter::label_at(uint32_t op) { return labels_[tracelet_at(op)]; }

Label TraceletWriter::twin_at(uint32_t op) { return twins_[tracelet_at(op)]; }

Label TraceletWriter::side_exit_at(uint32_t op) {
  std::optional<Label>& label = side_exits_[tracelet_at(op)];
  if (!label) label = ir.label();
  return *label;
}

void TraceletWriter::begin(uint32_t op) {
  std::erase_if(shapes_, [this](const auto& entry) { return !live_[entry.first]; });
  ir.place(is_twin_ ? twin_at(op) : label_at(op));
  first_op_ = op;
  terms_.clear();
  changed_.clear();
  overwritten_.clear();
  fetched.clear();
  log.state = {};
  cells_ = scratch_bytes = length = 0;
  active_ = analysis.single() ? IrBuilder::literal(Element::I32, 1)
                              : field({Element::I32}, offsetof(Context, active));
  if (silent_) return;
  std::vector<Plan::Parking> parkings;
  for (const uint32_t other : analysis.parked[block_])
    parkings.push_back({tracelet_at(analysis.flow.blocks[other].begin), mask_of(other)});
  const std::optional<FlowGraph::Loop>& loop = analysis.flow.blocks[block_].loop;
  const bool polls = loop && analysis.routine.infos[analysis.flow.blocks[loop->first].begin].is(Opcode::Poll);
  Plan::Tracelet& tracelet = plan.tracelets[tracelet_at(op)];
  if (!is_twin_) tracelet = {op, scalars_among(live_), std::move(parkings), polls};
  assert(tracelet.live == scalars_among(live_) && "a twin must find the shapes that its tracelet does");
}

void TraceletWriter::touch(const OpInfo& info) {
  if (!analysis.target.minds_poison) return;
  const auto is_overwritten = [&](const Value& value) {
    return std::ranges::count(overwritten_, value.slot) != 0;
  };
  const auto read = [&](const Value& value) {
    if (!is_overwritten(value) && !follows_poison_of(value)) cells_ |= RegisterPoison::bit_of(value.slot);
  };
  for_each_read(info, read);
  for (const Value& value : info.results) {
    if (info.guard) read(value);
    if ((!info.guard || follows_poison_of(value)) && !is_overwritten(value))
      overwritten_.push_back(value.slot);
  }
}

void TraceletWriter::trust_operands(const OpInfo& info) {
  const auto trust = [&](const Value& value) {
    if (follows_poison_of(value)) read(value);
  };
  for_each_read(info, trust);
  if (info.guard) std::ranges::for_each(info.results, trust);
}

void TraceletWriter::leave_unless(const Ref& condition) {
  const Label next = ir.label();
  ir.branch(condition, next, has_twins_ && !is_twin_ ? twin_at(first_op_) : side_exit_at(first_op_),
            IrBuilder::Odds::Likely);
  ir.place(next);
}

void TraceletWriter::bail_out() {
  if (const Ref bailouted = bailouts.settle(active_)) leave_unless(ir.binary("xor", bailouted, 1));
}

void TraceletWriter::clear_poison() {
  if (overwritten_.empty()) return;
  plan.tracelets[tracelet_at(first_op_)].overwritten = overwritten_;
  uint64_t cells = 0;
  for (const Slot slot : overwritten_) cells |= RegisterPoison::bit_of(slot);
  const Label some = ir.label();
  const Label done = ir.label();
  const Ref poisoned = ir.binary("and", field({Element::I64}, offsetof(Context, poisoned.cells)), cells);
  ir.branch(ir.compare("ne", poisoned, 0), some, done, IrBuilder::Odds::Unlikely);
  ir.place(some);
  ir.call(Element::Void, field({Element::Pointer}, offsetof(Context, clear_poison)),
          {context, IrBuilder::literal(Element::I32, tracelet_at(first_op_))});
  ir.jump(done);
  ir.place(done);
}

void TraceletWriter::settle(const RegisterSet& kept) {
  for (const uint32_t reg : changed_) {
    if (kept[reg]) math.trust(terms_.at(reg));
  }
  frames.trust();
  if (analysis.target.minds_poison) {
    plan.tracelets[tracelet_at(first_op_)].cells = cells_;
    const Ref cells = ir.binary("and", field({Element::I64}, offsetof(Context, poisoned.cells)), cells_);
    const Ref lanes = field({Element::I32}, offsetof(Context, poisoned.lanes));
    bailouts.add_lanes(ir.select(ir.compare("ne", cells, 0), lanes, IrBuilder::like(lanes, 0)));
  }
  bail_out();
  frames.commit(active_);
  clear_poison();
  if (!flushes_) return;
  const Ref left = field({Element::Pointer}, offsetof(Context, flushes_left));
  ir.store(ir.intrinsic("usub.sat", {ir.load({Element::I32}, left, 0, 4), std::exchange(flushes_, {})}), left,
           0, 4);
}

void TraceletWriter::end() {
  settle(live_);
  store_the_rest();
  log.commit();
}

void TraceletWriter::end_before(uint32_t op) {
  RegisterSet after = live_;
  analysis.liveness.pass(op, after);
  settle(after);
  std::erase_if(changed_, [&](uint32_t reg) {
    if (after[reg]) store_register(reg, terms_.at(reg));
    return after[reg];
  });
}

void TraceletWriter::store_the_rest() {
  for (const uint32_t reg : std::exchange(changed_, {})) {
    if (live_[reg]) store_register(reg, terms_.at(reg));
  }
}

void TraceletWriter::call_handler(uint32_t op) {
  const OpInfo& info = analysis.routine.infos[op];
  for_each_read(info, [&](const Value& source) {
    const uint32_t reg = source.reg;
    const Value& value = analysis.routine.registers[reg];
    if (shapes_.contains(reg)) store_cell(value, peek(value), active_);
  });
  // The race check looks at other registers, to learn which lanes will use a load.
  if (analysis.target.is_heard && info.memory && info.dataflow() == Dataflow::Load) {
    for (const auto& [reg, shape] : shapes_) {
      const Value& value = analysis.routine.registers[reg];
      if (live_[reg]) store_cell(value, peek(value), active_);
    }
  }
  for (const Value& result : info.results) {
    // Where the guard fails, it keeps its value.
    if (info.guard && shapes_.contains(result.reg)) store_cell(result, peek(result), active_);
    shapes_.erase(result.reg);
  }
  if (silent_) return;
  Plan::Call call{tracelet_at(first_op_)};
  RegisterSet after = live_;
  analysis.liveness.pass(op, after);
  call.live_after = scalars_among(after);
  plan.call_at[op] = plan.calls.size();
  plan.calls.push_back(std::move(call));

  const Ref goes_on = ir.call(Element::I32, field({Element::Pointer}, offsetof(Context, run_call)),
                              {context, IrBuilder::literal(Element::I32, op)});
  const Label next = ir.label();
  ir.branch(ir.compare("ne", goes_on, 0), next, left_by_call_, IrBuilder::Odds::Likely);
  ir.place(next);
}

void TraceletWriter::send(uint32_t block, const Ref& lanes, const BlockSet& parked) {
  const RegisterSet& live = analysis.liveness.at_start(block);
  std::optional<Shapes>& there = analysis.shapes[block];
  if (!there) std::erase_if(there.emplace(shapes_), [&](const auto& entry) { return !live[entry.first]; });
  for (auto entry = there->begin(); entry != there->end();) {
    const auto here = shapes_.find(entry->first);
    const Shape both = here != shapes_.end() ? meet(here->second, entry->second) : kVarying;
    analysis.changed |= both != std::exchange(entry->second, both);
    entry = both.varying ? there->erase(entry) : std::next(entry);
  }
  for (const auto& [reg, shape] : shapes_) {
    const Value& value = analysis.routine.registers[reg];
    if (const auto found = there->find(reg); found == there->end()) {
      if (live[reg]) store_cell(value, peek(value), lanes);
    } else if (shape.constant && !found->second.constant) {
      store_word(reg, peek(value), parked);
    }
  }
}

Plan TraceletWriter::finish() {
  if (silent_) return {};
  plan.minds_poison = analysis.target.minds_poison;
  if (inlined_ops != 0) plan.no_frames.resize(analysis.program.routines.size());
  for (uint32_t tracelet = 0; tracelet < side_exits_.size(); ++tracelet) {
    if (!side_exits_[tracelet]) continue;
    ir.place(*side_exits_[tracelet]);
    ir.give(tracelet);
  }
  ir.place(left_by_call_);
  ir.give(kLeftByCall);
  ir.place(dispatch_);
  ir.branch_by(entry_, labels_);
  plan.text = ir.finish(std::array{context, entry_, registers_, scalars_, windows_},
                        fmt::format(R"("target-cpu"="x86-64-v{}" "target-features"="+fast-gather")",
                                    analysis.target.has_avx512 ? 4 : 3));
  return std::move(plan);
}

// ---- Inlined calls ----

void TraceletWriter::enter(const Routine& callee) {
  frames.open(callee);
  inlined_terms_.emplace_back();
}

void TraceletWriter::leave() {
  frames.close();
  inlined_terms_.pop_back();
}

std::function<void()> TraceletWriter::fork() {
  // A test for NaN in one way would not serve the others.
  for (auto& [reg, term] : terms_) term.computed_by = Term::kNoOp;
  frames.forget_origins();
  bail_out();
  return [this, terms = terms_, changed = changed_, shapes = shapes_, flushes = flushes_, held = frames.held,
          logged = log.state] {
    std::tie(terms_, changed_, shapes_, flushes_, frames.held, log.state) =
        std::tie(terms, changed, shapes, flushes, held, logged);
    fetched.clear();
  };
}

// ---- Where registers are between tracelets ----

uint32_t TraceletWriter::word_of(uint32_t reg) {
  if (word_of_[reg] == Plan::kNone) word_of_[reg] = plan.words++;
  return word_of_[reg];
}

uint32_t TraceletWriter::mask_of(uint32_t block) {
  if (mask_of_[block] == Plan::kNone) mask_of_[block] = plan.words++;
  return mask_of_[block];
}

Ref TraceletWriter::parked_mask(uint32_t block) {
  return ir.load({Element::I32}, scalars_, int64_t{mask_of(block)} * 8, 8);
}

void TraceletWriter::set_parked_mask(uint32_t block, const Ref& mask) {
  ir.store(mask, scalars_, int64_t{mask_of(block)} * 8, 8);
}

Plan::Scalars TraceletWriter::scalars_among(const RegisterSet& registers) {
  Plan::Scalars scalars;
  for (const auto& entry : shapes_) {
    const uint32_t reg = entry.first;
    if (!registers[reg]) continue;
    Plan::Scalars& known = scalars_of_[reg];
    const auto same = std::ranges::find_if(
        known, [&](uint32_t index) { return plan.scalars[index].shape == entry.second; });
    scalars.push_back(same != known.end() ? *same : known.emplace_back(plan.scalars.size()));
    if (scalars.back() == plan.scalars.size())
      plan.scalars.push_back({analysis.routine.registers[reg], entry.second, word_of(reg)});
  }
  return scalars;
}

Ref TraceletWriter::bank(Bank which) {
  if (which == Bank::Frame) return registers_;
  const Ref banks = field({Element::Pointer}, offsetof(Context, banks));
  return ir.load({Element::Pointer}, banks, static_cast<int64_t>(which) * 8, 8);
}

Term TraceletWriter::load_cell(Slot slot, Width width, bool uniform) {
  if (width != Width::Predicate) {
    const Kind kind{integer_of(bits_in(width)), static_cast<uint16_t>(uniform ? 0 : kWarpSize)};
    return Algebra::of(ir.load(kind, cell(slot), 0, kCellAlignment));
  }
  const Ref mask = ir.load({Element::I32}, cell(slot), 0, kCellAlignment);
  return uniform ? Algebra::of(ir.resize(mask, 1, false)) : Algebra::of_mask(mask);
}

Term TraceletWriter::load_constant(const Value& value) {
  const Bank where = value.slot.bank();
  const uint32_t index = value.slot.cell();
  const Dim3& block = analysis.target.block;
  if (where == Bank::Literal) return Algebra::constant(bits_in(value.width), value.literal);
  if (where == Bank::Launch && index < kNtid + 3)
    return Algebra::constant(32, std::array{block.x, block.y, block.z}[index - kNtid]);
  if (where != Bank::Warp || index == kWarpId || analysis.single())
    return load_cell(value.slot, value.width, true);
  if (index == kLaneId) {
    Pattern lanes;
    for (unsigned lane = 0; lane < kWarpSize; ++lane) lanes[lane] = lane;
    return math.with_pattern(Algebra::constant(32, 0), lanes);
  }
  const Shape shape = index < kTid + 3 ? analysis.thread_index[index - kTid] : kVarying;
  if (shape.constant) return {shape, IrBuilder::literal(Element::I32, *shape.constant)};
  return {shape, load_cell(value.slot, value.width, !shape.varying).ref};
}

Term TraceletWriter::load_register(const Value& value) {
  const auto found = shapes_.find(value.reg);
  if (found == shapes_.end()) return load_cell(value.slot, value.width, analysis.single());
  const Shape& shape = found->second;
  const unsigned bits = bits_in(value.width);
  if (shape.constant) return {shape, IrBuilder::literal(integer_of(bits), *shape.constant)};
  const Ref number = ir.load({integer_of(std::max(bits, 32U))}, scalars_, int64_t{word_of(value.reg)} * 8, 8);
  return {shape, ir.resize(number, bits, false)};
}

void TraceletWriter::store_register(uint32_t reg, const Term& term) {
  if (term.shape.varying || analysis.single()) {
    shapes_.erase(reg);
    return store_cell(analysis.routine.registers[reg], term, active_);
  }
  shapes_[reg] = term.shape;
  if (!term.shape.constant) store_word(reg, term, analysis.parked[block_]);
}

void TraceletWriter::store_word(uint32_t reg, const Term& term, const BlockSet& parked) {
  // One word cannot serve both these lanes and those that wait, so they must keep theirs in cells.
  for (const uint32_t block : parked) {
    Shapes& theirs = *analysis.shapes[block];
    if (const auto found = theirs.find(reg); found != theirs.end() && !found->second.constant) {
      theirs.erase(found);
      analysis.changed = true;
    }
  }
  ir.store(ir.resize(term.ref, std::max(term.ref.bits(), 32U), false), scalars_, int64_t{word_of(reg)} * 8,
           8);
}

void TraceletWriter::store_cell(const Value& value, const Term& term, const Ref& lanes) {
  const bool shared = parked_cells_[value.slot.cell()] || lanes != active_;
  const Term running = Algebra::of_mask(lanes);
  Ref bits;
  if (value.width == Width::Predicate) {
    bits = math.mask(shared ? math.choose_predicate(running, term, load_cell(value.slot, value.width, false))
                            : term);
  } else if (analysis.single()) {
    bits = term.ref;
  } else {
    bits = math.lanes(shared ? math.choose(running, term, load_cell(value.slot, value.width, false)) : term);
  }
  ir.store(bits, cell(value.slot), 0, kCellAlignment);
}

// ---- Values ----

// For code that does not come before all the rest of the tracelet, and so can leave it nothing.
Term TraceletWriter::peek(const Value& value) {
  const auto found = terms_.find(value.reg);
  return found != terms_.end() ? found->second : load_register(value);
}

Term TraceletWriter::read_suspect(const Value& value) {
  if (!value.is_register()) return load_constant(value);
  // Only a guarded write to a dead register finds none.
  if (!inlined_terms_.empty())
    return inlined_terms_.back()
        .try_emplace(value.reg, Algebra::constant(bits_in(value.width), 0))
        .first->second;
  if (const auto found = terms_.find(value.reg); found != terms_.end()) return found->second;
  Term& term = terms_[value.reg] = load_register(value);
  if (follows_poison_of(value)) {
    const Ref poisons = field({Element::Pointer}, offsetof(Context, poisons));
    term.suspicion[kUntilDropped] =
        ir.load({Element::I32}, poisons, static_cast<int64_t>(value.slot.cell() * sizeof(WarpPoison)), 4);
  }
  return term;
}

void TraceletWriter::write(const Value& value, const Term& term) {
  (inlined_terms_.empty() ? terms_ : inlined_terms_.back())[value.reg] = term;
  if (!inlined_terms_.empty()) return;
  if (std::ranges::find(changed_, value.reg) == changed_.end()) changed_.push_back(value.reg);
}

Ref TraceletWriter::follows_flushes() {
  return ir.compare(
      "ne", ir.load({Element::I32}, field({Element::Pointer}, offsetof(Context, flushes_left)), 0, 4), 0);
}

void TraceletWriter::count_flush(const Ref& lanes) {
  const Ref one = ir.resize(ir.compare("ne", lanes, 0), 32, false);
  flushes_ = flushes_ ? ir.binary("add", flushes_, one) : one;
}

Term TraceletWriter::guard(const OpInfo& info) {
  const Term predicate = read(*info.guard);
  return info.guard_negated ? math.invert(predicate) : predicate;
}

Ref TraceletWriter::lanes(const OpInfo& info) {
  return info.guard ? ir.binary("and", active_, math.mask(guard(info))) : active_;
}

}  // namespace ptxemu::jit
