// Where exact arithmetic would have decided otherwise.
//
// A selection between floats has both at hand, so a flip there is an error like any other. A branch, or an
// integer, goes the way that the device went: the threads that were misled are only counted.
#include "replay/accuracy/step.h"

namespace ptxemu::accuracy {
namespace {

constexpr double kNoise = 1e-9;  // of two errors that are equal, but were reached by different routes

PTXEMU_VECTORISED LaneMask ayes(const Lanes<uint64_t>& bits) {
  return where([&](unsigned lane) { return bits[lane] != 0; });
}

LaneMask combined(Combine combine, LaneMask a, LaneMask b) {
  return combine == Combine::And   ? a & b
         : combine == Combine::Or  ? a | b
         : combine == Combine::Xor ? a ^ b
                                   : a;
}

LaneMask exact_ayes(const Step& step, size_t source) {
  return ayes(step.event.sources[source]) ^ step.source(source).flipped;
}

void give_predicate(const Step& step, size_t result, LaneMask exact, Plane comparison) {
  RegisterShadow shadow;
  shadow.flipped = exact ^ ayes(step.event.results[result]);
  shadow.flipped_by = comparison;
  step.give(result, shadow);
}

// The lanes in which the comparison holds of exact operands, and those in which that says anything new.
PTXEMU_VECTORISED std::pair<LaneMask, LaneMask> compare_exactly(ptx::Comparison comparison, const Operand& a,
                                                                const Operand& b) {
  const Row& ea = a.error();
  const Row& eb = b.error();
  Row gap;
  fill(gap, [&](unsigned i) {
    const double exact = (a.value[i] - b.value[i]) + (ea[i] - eb[i]);
    return std::abs(exact) <= kNoise * (std::abs(ea[i]) + std::abs(eb[i])) ? 0 : exact;
  });
  const LaneMask less = where([&](unsigned i) { return gap[i] < 0; });
  const LaneMask more = where([&](unsigned i) { return gap[i] > 0; });
  const LaneMask known =
      where([&](unsigned i) { return (std::abs(gap[i]) < INFINITY) & ((ea[i] != 0) | (eb[i] != 0)); });
  using enum ptx::Comparison;
  switch (comparison) {
    case Eq:
    case Equ: return {~(less | more), known};
    case Ne:
    case Neu: return {less | more, known};
    case Lt:
    case Ltu: return {less, known};
    case Le:
    case Leu: return {~more, known};
    case Gt:
    case Gtu: return {more, known};
    case Ge:
    case Geu: return {~less, known};
    default: return {};
  }
}

void show_flip(const Step& step, LaneMask flipped, std::span<const Operand> operands) {
  const unsigned lane = flipped.first();
  const double error = std::abs(operands.front().error()[lane]) + std::abs(operands.back().error()[lane]);
  step.show(step.ledger[step.plane(Cause::Comparison)].worst, error, lane, operands, nullptr);
}

void compare(const Step& step) {
  const OpInfo& info = step.info;
  const Precision* precision = precision_of(info.sources.front().type);
  // The library compares what it has computed only with constants.
  const DefUse& def_use = info.routine->def_use;
  const bool is_users =
      !step.is_library() || (step.frame.code->follows_function(info) && !def_use.constant(info.sources[0]) &&
                             !def_use.constant(info.sources[1]));
  if (precision == nullptr || !is_users) return step.give_nothing();
  const unsigned elements = bytes_of(info.sources.front()) / precision->bytes;
  const bool joins = info.sources.size() > 2;
  const LaneMask other = joins ? exact_ayes(step, 2) : LaneMask{};
  const Plane earlier = joins ? step.source(2).flipped_by : 0;
  const LaneMask flipped_earlier = joins ? step.source(2).flipped : LaneMask{};
  std::array<Operand, 2> operands;
  for (unsigned result = 0; result < info.results.size(); ++result) {
    // A second result is of the second element, or else the opposite of the first.
    const unsigned top = (std::min(result, elements - 1) + 1) * precision->bytes - 1;
    for (size_t i = 0; i < operands.size(); ++i) step.read(i, *precision, top, operands[i]);
    const auto [holds, known] = compare_exactly(info.comparison, operands[0], operands[1]);
    const LaneMask given =
        where([&, bits = elements > 1 && info.is(Opcode::Set) ? 0xffffULL : ~0ULL](unsigned lane) {
          return (step.event.results[result][lane] & bits) != 0;
        });
    const LaneMask exact =
        combined(joins ? info.combine : Combine::None, result >= elements ? ~holds : holds, other);
    const LaneMask flipped = (exact ^ given) & known & step.lanes;
    const bool is_own = static_cast<bool>(flipped - flipped_earlier);
    if (is_own) show_flip(step, flipped - flipped_earlier, operands);
    const Plane plane = is_own ? step.plane(Cause::Comparison) : earlier;
    if (info.is(Opcode::Setp)) {
      give_predicate(step, result, given ^ flipped, plane);
    } else {
      if (flipped) step.mislead(plane, flipped);
      step.give_nothing();
    }
  }
}

void join_predicates(const Step& step) {
  const OpInfo& info = step.info;
  const size_t last = info.sources.size() - 1;
  const Combine combine = info.is(Opcode::And)   ? Combine::And
                          : info.is(Opcode::Or)  ? Combine::Or
                          : info.is(Opcode::Xor) ? Combine::Xor
                                                 : Combine::None;
  const LaneMask exact = combined(combine, exact_ayes(step, 0), exact_ayes(step, last));
  give_predicate(step, 0, info.is(Opcode::Not, Opcode::Negate) ? ~exact : exact,
                 step.source(step.source(0).flipped ? 0 : last).flipped_by);
}

// The exact value is the other arm's, and the step from one arm to the other is the comparison's share.
ShadowRef select_flipped(const Step& step, const Precision& precision, unsigned top, LaneMask first,
                         LaneMask flipped) {
  std::array<Operand, 2> arms;
  ShadowRef shadow = FloatShadow::make(precision);
  const Plane comparison = step.source(2).flipped_by;
  for (size_t i = 0; i < arms.size(); ++i) step.read(i, precision, top, arms[i]);
  for (size_t i = 0; i < arms.size(); ++i) {
    const Operand& taken = arms[i];
    const Operand& other = arms[1 - i];
    const LaneMask lanes = step.lanes & (i == 0 ? first : ~first);
    if (taken.shadow) gather(shadow, *taken.shadow, lanes);
    for (const unsigned lane : lanes) shadow->row(kValue)[lane] = taken.value[lane];
    for (const unsigned lane : lanes& flipped) {
      const double jump =
          finite_part((other.value[lane] - taken.value[lane]) + (other.error()[lane] - taken.error()[lane]));
      shadow->row(kError)[lane] += jump;
      (*shadow)[comparison][lane] += jump;
    }
  }
  shadow->lanes = step.lanes;
  return shadow;
}

void select(const Step& step) {
  const OpInfo& info = step.info;
  const Value& selector = info.sources[2];
  const Lanes<uint64_t>& choice = step.event.sources[2];
  const LaneMask first = info.is(Opcode::Selp) ? ayes(choice) : where([&](unsigned lane) {
    return Datum{selector.type, choice[lane]}.number() >= 0;
  });
  const LaneMask flipped = step.source(2).flipped & step.lanes;
  const LaneMask tops = step.source(0).tops() | step.source(1).tops();
  const Precision* typed = precision_of(info.type);
  RegisterShadow shadows;
  LaneMask unmeasured = flipped;
  for (const unsigned top : typed != nullptr && flipped ? tops | LaneMask::only(typed->bytes - 1) : tops) {
    const ShadowRef& a = step.source(0).at(top);
    const ShadowRef& b = step.source(1).at(top);
    const Precision* precision = typed != nullptr && typed->bytes == top + 1 ? typed : (a ? a : b)->precision;
    ShadowRef shadow;
    if (flipped && precision->bytes <= top + 1) {
      shadow = select_flipped(step, *precision, top, first, flipped);
      unmeasured = {};
    } else if (!(step.lanes - first) || !(step.lanes & first)) {
      shadow = step.lanes & first ? a : b;
    } else {
      if (a) gather(shadow, *a, step.lanes & first);
      if (b) gather(shadow, *b, step.lanes - first);
    }
    shadows.set(top, std::move(shadow));
  }
  if (unmeasured) step.mislead(step.source(2).flipped_by, unmeasured);
  step.give(0, shadows);
}

double to_integer(ptx::Rounding rounding, double value) {
  switch (rounding) {
    case ptx::Rounding::Rzi: return std::trunc(value);
    case ptx::Rounding::Rmi: return std::floor(value);
    case ptx::Rounding::Rpi: return std::ceil(value);
    default: return std::nearbyint(value);
  }
}

// The integer counts as exact: what is left over when it is subtracted then takes all the error.
void round_to_integer(const Step& step) {
  const Precision* precision = precision_of(step.info.source_type);
  if (precision != nullptr && !step.is_library()) {
    Operand operand;
    step.read(0, *precision, precision->bytes - 1, operand);
    const LaneMask flipped = step.lanes & where([&](unsigned lane) {
                               const double value = operand.value[lane];
                               return std::abs(value) * precision->roundoff < 0.25 &&
                                      to_integer(step.info.rounding, value) !=
                                          to_integer(step.info.rounding, value + operand.error()[lane]);
                             });
    if (flipped) {
      show_flip(step, flipped, {&operand, 1});
      step.mislead(step.plane(Cause::Comparison), flipped);
    }
  }
  step.give_nothing();
}

}  // namespace

void follow_decision(const Step& step) {
  const OpInfo& info = step.info;
  if (info.is(Opcode::Setp, Opcode::Set)) return compare(step);
  if (info.dataflow() == Dataflow::Select) return select(step);
  if (info.is(Opcode::Cvt)) return round_to_integer(step);
  if (info.is(Opcode::And, Opcode::Or, Opcode::Xor, Opcode::Not, Opcode::Negate, Opcode::Mov))
    return join_predicates(step);
  for (size_t i = 0; i < info.sources.size(); ++i) {
    const RegisterShadow& source = step.source(i);
    if (info.sources[i].width == Width::Predicate && source.flipped & step.lanes)
      step.mislead(source.flipped_by, source.flipped & step.lanes);
  }
  step.give_nothing();
}

}  // namespace ptxemu::accuracy
