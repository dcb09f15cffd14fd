#include "emulator/jit/translate/stretch.h"

#include <algorithm>

#include "emulator/jit/abi.h"
#include "emulator/lower/constants.h"

namespace ptxemu::jit {
namespace {

constexpr unsigned kCellAlignment = alignof(Cell);

unsigned bits_in(Width width) { return width == Width::Predicate ? 1 : 32 * cells_of(width); }

}  // namespace

Stretches::Stretches(Analysis& known, bool silent)
    : analysis(known),
      ir(silent),
      silent_(silent),
      scalar_of_(known.shapes.size(), Plan::kNone),
      mask_of_(known.parked.size(), Plan::kNone) {
  plan.stretch_at.assign(analysis.routine.ops.size(), Plan::kNone);
  plan.call_at = plan.stretch_at;
  ir.place(ir.label());
  ir.jump(dispatch_);
}

// ---- The order of things ----

void Stretches::begin_block(uint32_t block) {
  const Flow& flow = analysis.flow;
  block_ = block;
  live_ = flow.blocks[block].live_in;
  parked_registers_ = RegisterSet(live_.size());
  for (const uint32_t other : analysis.parked[block]) parked_registers_ |= flow.blocks[other].live_in;
  parked_cells_.assign(analysis.routine.register_cells, false);
  for_each_in(parked_registers_, [&](size_t reg) { parked_cells_[flow.registers[reg].slot.cell()] = true; });
}

uint32_t Stretches::stretch_at(uint32_t op) {
  if (plan.stretch_at[op] == Plan::kNone) {
    plan.stretch_at[op] = plan.stretches.size();
    plan.stretches.push_back({op});
    labels_.push_back(ir.label());
    ways_out_.emplace_back();
  }
  return plan.stretch_at[op];
}

Label Stretches::label_at(uint32_t op) { return labels_[stretch_at(op)]; }

Label Stretches::way_out_at(uint32_t op) {
  std::optional<Label>& label = ways_out_[stretch_at(op)];
  if (!label) label = ir.label();
  return *label;
}

void Stretches::begin(uint32_t op) {
  ir.place(label_at(op));
  first_op_ = op;
  terms_.clear();
  changed_.clear();
  fetched.clear();
  scratch_bytes = 0;
  active_ =
      analysis.single() ? Ir::literal(Element::I32, 1) : field({Element::I32}, offsetof(Context, active));
  if (silent_) return;
  std::vector<Plan::Parking> parkings;
  for (const uint32_t other : analysis.parked[block_])
    parkings.push_back({stretch_at(analysis.flow.blocks[other].begin), mask_of(other)});
  plan.stretches[stretch_at(op)] = {op, scalars_among(live_), std::move(parkings)};
}

void Stretches::leave_unless(const Ref& condition) {
  const Label next = ir.label();
  ir.branch(condition, next, way_out_at(first_op_), Ir::Odds::Likely);
  ir.place(next);
}

void Stretches::settle() {
  if (const Ref doubted = doubts.settle(active_)) leave_unless(ir.binary("xor", doubted, 1));
}

void Stretches::end() {
  settle();
  store_the_rest();
}

void Stretches::end_before(uint32_t op) {
  settle();
  RegisterSet after = live_;
  analysis.flow.pass(op, after);
  std::erase_if(changed_, [&](uint32_t reg) {
    if (after[reg]) store_register(reg, terms_.at(reg));
    return after[reg];
  });
}

void Stretches::store_the_rest() {
  for (const uint32_t reg : std::exchange(changed_, {})) {
    if (live_[reg]) store_register(reg, terms_.at(reg));
  }
}

void Stretches::call_handler(uint32_t op) {
  const OpInfo& info = analysis.routine.infos[op];
  for_each_source(info, [&](uint32_t reg) {
    const Value& value = analysis.flow.registers[reg];
    if (!analysis.shapes[reg].value_or(kVarying).varying) store_cell(value, read(value));
    if (!analysis.shapes[reg]) give_up_shape(reg, kVarying);
  });
  for (const Value& result : info.results) give_up_shape(result.reg, kVarying);
  if (silent_) return;
  Plan::Call call{stretch_at(first_op_)};
  RegisterSet after = live_;
  analysis.flow.pass(op, after);
  call.live_after = scalars_among(after);
  plan.call_at[op] = plan.calls.size();
  plan.calls.push_back(std::move(call));

  const Ref goes_on = ir.call(Element::I32, field({Element::Pointer}, offsetof(Context, run_call)),
                              {context, Ir::literal(Element::I32, op)});
  const Label next = ir.label();
  ir.branch(ir.compare("ne", goes_on, 0), next, left_by_call_, Ir::Odds::Likely);
  ir.place(next);
}

Plan Stretches::finish() {
  if (silent_) return {};
  for (uint32_t stretch = 0; stretch < ways_out_.size(); ++stretch) {
    if (!ways_out_[stretch]) continue;
    ir.place(*ways_out_[stretch]);
    ir.give(stretch);
  }
  ir.place(left_by_call_);
  ir.give(kLeftByCall);
  ir.place(dispatch_);
  ir.branch_by(entry_, labels_);
  plan.text = ir.finish(std::array{context, entry_, registers_, scalars_, windows_},
                        analysis.target.vectors == VectorIsa::Avx512
                            ? R"("target-cpu"="x86-64-v4" "prefer-vector-width"="512")"
                            : R"("target-cpu"="x86-64-v3" "target-features"="+fast-gather")");
  return std::move(plan);
}

// ---- Where registers are between stretches ----

uint32_t Stretches::scalar_of(uint32_t reg) {
  if (scalar_of_[reg] == Plan::kNone) {
    scalar_of_[reg] = plan.scalars.size();
    plan.scalars.push_back({analysis.flow.registers[reg], *analysis.shapes[reg]});
  }
  return scalar_of_[reg];
}

uint32_t Stretches::mask_of(uint32_t block) {
  if (mask_of_[block] == Plan::kNone) {
    mask_of_[block] = plan.scalars.size();
    plan.scalars.emplace_back();
  }
  return mask_of_[block];
}

Ref Stretches::parked_mask(uint32_t block) {
  return ir.load({Element::I32}, scalars_, int64_t{mask_of(block)} * 8, 8);
}

void Stretches::set_parked_mask(uint32_t block, const Ref& mask) {
  ir.store(mask, scalars_, int64_t{mask_of(block)} * 8, 8);
}

Plan::Scalars Stretches::scalars_among(const RegisterSet& registers) {
  Plan::Scalars scalars;
  for_each_in(registers, [&](size_t reg) {
    if (!analysis.shapes[reg].value_or(kVarying).varying) scalars.push_back(scalar_of(reg));
  });
  return scalars;
}

void Stretches::give_up_shape(uint32_t reg, const Shape& shape) {
  std::optional<Shape>& known = analysis.shapes[reg];
  const Shape both = known ? meet(*known, shape) : shape;
  // Nothing has read a register that had no shape yet.
  analysis.changed |= known && both != *known;
  known = both;
}

Ref Stretches::bank(Bank which) {
  if (which == Bank::Frame) return registers_;
  const Ref banks = field({Element::Pointer}, offsetof(Context, banks));
  return ir.load({Element::Pointer}, banks, static_cast<int64_t>(which) * 8, 8);
}

Term Stretches::load_cell(Slot slot, Width width, bool uniform) {
  if (width != Width::Predicate) {
    const Kind kind{integer_of(bits_in(width)), static_cast<uint16_t>(uniform ? 0 : kWarpSize)};
    return Algebra::of(ir.load(kind, cell(slot), 0, kCellAlignment));
  }
  const Ref mask = ir.load({Element::I32}, cell(slot), 0, kCellAlignment);
  return uniform ? Algebra::of(ir.resize(mask, 1, false)) : Algebra::of_mask(mask);
}

Term Stretches::load_constant(const Value& value) {
  const Bank where = value.slot.bank();
  const uint32_t index = value.slot.cell();
  const Dim3& block = analysis.target.block;
  if (where == Bank::Literal)
    return Algebra::constant(bits_in(value.width), literal_bits(analysis.program, value));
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
  if (shape.constant) return {shape, Ir::literal(Element::I32, *shape.constant)};
  return {shape, load_cell(value.slot, value.width, !shape.varying).ref};
}

Term Stretches::load_register(const Value& value) {
  if (!analysis.shapes[value.reg]) give_up_shape(value.reg, kVarying);
  const Shape shape = *analysis.shapes[value.reg];
  if (shape.varying) return load_cell(value.slot, value.width, analysis.single());
  const unsigned bits = bits_in(value.width);
  if (shape.constant) return {shape, Ir::literal(integer_of(bits), *shape.constant)};
  const Ref number =
      ir.load({integer_of(std::max(bits, 32U))}, scalars_, int64_t{scalar_of(value.reg)} * 8, 8);
  return {shape, ir.resize(number, bits, false)};
}

void Stretches::store_register(uint32_t reg, const Term& term) {
  // One number cannot serve both these lanes and those that wait.
  give_up_shape(reg, analysis.single() || parked_registers_[reg] ? kVarying : term.shape);
  const Shape& shape = *analysis.shapes[reg];
  if (shape.varying) return store_cell(analysis.flow.registers[reg], term);
  if (!shape.constant)
    ir.store(ir.resize(term.ref, std::max(term.ref.bits(), 32U), false), scalars_,
             int64_t{scalar_of(reg)} * 8, 8);
}

void Stretches::store_cell(const Value& value, const Term& term) {
  const bool shared = parked_cells_[value.slot.cell()];
  const Term running = Algebra::of_mask(active_);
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

Term Stretches::read(const Value& value) {
  if (!value.is_register()) return load_constant(value);
  const auto found = terms_.find(value.reg);
  return found != terms_.end() ? found->second
                               : terms_.emplace(value.reg, load_register(value)).first->second;
}

void Stretches::write(const Value& value, const Term& term) {
  terms_[value.reg] = term;
  if (std::ranges::find(changed_, value.reg) == changed_.end()) changed_.push_back(value.reg);
}

Term Stretches::guard(const OpInfo& info) {
  const Term predicate = read(*info.guard);
  return info.guard_negated ? math.invert(predicate) : predicate;
}

Ref Stretches::lanes(const OpInfo& info) {
  return info.guard ? ir.binary("and", active_, math.mask(guard(info))) : active_;
}

}  // namespace ptxemu::jit
