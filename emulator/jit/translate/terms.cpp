#include "emulator/jit/translate/terms.h"

#include <algorithm>
#include <bit>

#include "support/bits.h"

namespace ptxemu::jit {
namespace {

// A pattern any wider is more likely a hash than an index, and would often wrap.
constexpr int64_t kWidestIndexPattern = 1 << 24;

// Whether the base and the pattern have no bit in common, so that operations on bits take them apart.
bool splits(const Shape& shape) {
  if (shape.varying || shape.pattern == nullptr) return !shape.varying;
  const auto [least, most] = std::ranges::minmax(*shape.pattern);
  return least >= 0 && std::bit_width(static_cast<uint64_t>(most)) <= shape.zeros;
}

// The low bits that a pattern may have set.
uint64_t reach_of(const Shape& shape) {
  return shape.pattern != nullptr ? low_bits(std::bit_width<uint64_t>(std::ranges::max(*shape.pattern))) : 0;
}

bool is_mask(const Term& predicate) { return predicate.ref.kind.element == Element::I32; }

}  // namespace

Term Algebra::constant(unsigned bits, uint64_t number) {
  number &= low_bits(bits);
  const auto zeros = static_cast<uint8_t>(std::min<unsigned>(std::countr_zero(number), bits));
  return {{.zeros = zeros, .constant = number}, IrBuilder::literal(integer_of(bits), number)};
}

Term Algebra::trust(Term term) {
  for (const Ref& lanes : std::exchange(term.suspicion, {})) bailouts_.add_lanes(lanes);
  return term;
}

Term Algebra::with_pattern(Term base, const Pattern& pattern) {
  base.shape.pattern = pattern == Pattern{} ? nullptr : &*patterns_.insert(pattern).first;
  return base;
}

template <class Function>
Term Algebra::map_pattern(Term base, Function function) {
  Pattern pattern;
  for (unsigned lane = 0; lane < kWarpSize; ++lane)
    pattern[lane] = sign_extend(function(lane), base.ref.bits());
  return with_pattern(base, pattern);
}

Ref Algebra::value(const Term& term) {
  if (term.shape.pattern == nullptr) return term.ref;
  return ir_.binary("add", term.ref, ir_.vector(term.ref.kind.element, *term.shape.pattern));
}

Term Algebra::base_operation(std::string_view operation, const Term& a, const Term& b, unsigned zeros,
                             uint64_t (*fold)(uint64_t, uint64_t)) {
  const unsigned bits = a.ref.bits();
  if (a.shape.constant && b.shape.constant) return constant(bits, fold(*a.shape.constant, *b.shape.constant));
  if (zeros >= bits) return constant(bits, 0);
  return {{.zeros = static_cast<uint8_t>(zeros)}, ir_.binary(operation, a.ref, b.ref)};
}

Term Algebra::add(const Term& a, const Term& b) {
  if (a.shape.varying || b.shape.varying) return of(ir_.binary("add", value(a), value(b)));
  if (b.shape.frame_offset && a.shape.constant) return add(b, a);
  Term base = base_operation("add", a, b, std::min(a.shape.zeros, b.shape.zeros),
                             [](uint64_t x, uint64_t y) { return x + y; });
  if (a.shape.frame_offset && b.shape.constant)
    base.shape.frame_offset = (*a.shape.frame_offset + *b.shape.constant) & low_bits(a.ref.bits());
  return map_pattern(
      base, [&](unsigned lane) { return static_cast<uint64_t>(a.shape.at(lane)) + b.shape.at(lane); });
}

Term Algebra::multiply(const Term& a, const Term& b) {
  if (a.shape.number() && !b.shape.number()) return multiply(b, a);
  if (a.shape.varying || !(b.shape.number() || (a.shape.uniform() && b.shape.uniform())))
    return of(ir_.binary("mul", value(a), value(b)));
  const Term base = base_operation("mul", a, b, a.shape.zeros + b.shape.zeros,
                                   [](uint64_t x, uint64_t y) { return x * y; });
  return map_pattern(base, [&](unsigned lane) { return a.shape.at(lane) * b.shape.constant.value_or(0); });
}

// PTX ISA, "Logic and Shift Instructions": an oversized count shifts every bit out. LLVM gives poison there.
Term Algebra::shift_left(const Term& a, const Term& count) {
  const unsigned bits = a.ref.bits();
  if (const auto places = count.shape.number())
    return multiply(a, constant(bits, *places < bits ? uint64_t{1} << *places : 0));
  const Ref places = ir_.resize(value(count), bits, false);
  return of(ir_.select(ir_.compare("ult", places, bits), ir_.binary("shl", value(a), places),
                       IrBuilder::like(a.ref, 0)));
}

Term Algebra::shift_right(const Term& a, const Term& count, bool is_signed) {
  const unsigned bits = a.ref.bits();
  const std::string_view operation = is_signed ? "ashr" : "lshr";
  if (const auto places = count.shape.number(); places && *places < bits) {
    if (!splits(a.shape)) return of(ir_.binary(operation, value(a), *places));
    Term base = of(ir_.binary(operation, a.ref, *places));
    base.shape.zeros = a.shape.zeros - std::min<uint64_t>(a.shape.zeros, *places);
    if (a.shape.constant == 0) base = constant(bits, 0);
    return map_pattern(base, [&](unsigned lane) { return a.shape.at(lane) >> *places; });
  }
  const Ref places = ir_.resize(value(count), bits, false);
  if (is_signed)
    return of(
        ir_.binary(operation, value(a), ir_.intrinsic("umin", {places, IrBuilder::like(places, bits - 1)})));
  return of(ir_.select(ir_.compare("ult", places, bits), ir_.binary(operation, value(a), places),
                       IrBuilder::like(a.ref, 0)));
}

Term Algebra::logic(std::string_view operation, const Term& a, const Term& b) {
  const bool is_and = operation == "and";
  const auto fold = is_and              ? +[](uint64_t x, uint64_t y) { return x & y; }
                    : operation == "or" ? +[](uint64_t x, uint64_t y) { return x | y; }
                                        : +[](uint64_t x, uint64_t y) { return x ^ y; };
  if (!splits(a.shape) || !splits(b.shape)) return of(ir_.binary(operation, value(a), value(b)));

  // The low bits of both must be known: they are a pattern's, a constant's, or zeros.
  const uint64_t reach = reach_of(a.shape) | reach_of(b.shape);
  const auto knows_low_bits = [&](const Shape& shape) {
    return shape.constant || reach <= low_bits(shape.zeros);
  };
  if (!knows_low_bits(a.shape) || !knows_low_bits(b.shape))
    return of(ir_.binary(operation, value(a), value(b)));
  const unsigned bits = a.ref.bits();
  const auto high = [&](const Term& term) {
    return term.shape.constant ? constant(bits, *term.shape.constant & ~reach) : term;
  };
  const auto low = [&](const Shape& shape, unsigned lane) {
    return shape.at(lane) | (shape.constant.value_or(0) & reach);
  };
  const Term x = high(a);
  const Term y = high(b);
  const auto [fewer, more] = std::minmax(x.shape.zeros, y.shape.zeros);
  return map_pattern(base_operation(operation, x, y, is_and ? more : fewer, fold),
                     [&](unsigned lane) { return fold(low(a.shape, lane), low(b.shape, lane)); });
}

Term Algebra::widen(const Term& a, bool is_signed) {
  if (a.shape.varying) return of(ir_.resize(a.ref, 64, is_signed));
  Term base = a.shape.constant
                  ? constant(64, is_signed ? sign_extend(*a.shape.constant, 32) : *a.shape.constant)
                  : Term{{.zeros = a.shape.zeros}, ir_.resize(a.ref, 64, is_signed)};
  base.shape.pattern = a.shape.pattern;
  if (splits(a.shape)) return base;
  // The pattern carries over unless some lane's value wraps.
  const auto [least, most] = std::ranges::minmax(*a.shape.pattern);
  if (most - least > kWidestIndexPattern) return of(ir_.resize(value(a), 64, is_signed));
  const int64_t lowest = (is_signed ? int64_t{INT32_MIN} : 0) - least;
  bailouts_.add(ir_.compare("ugt", ir_.binary("sub", base.ref, lowest), UINT32_MAX - (most - least)));
  return base;
}

Term Algebra::narrow(const Term& a) {
  if (a.shape.varying) return of(ir_.resize(a.ref, 32, false));
  const Term base = a.shape.constant || a.shape.zeros >= 32
                        ? constant(32, a.shape.constant.value_or(0))
                        : Term{{.zeros = a.shape.zeros}, ir_.resize(a.ref, 32, false)};
  return map_pattern(base, [&](unsigned lane) { return a.shape.at(lane); });
}

Term Algebra::extend_in_cell(const Term& a, unsigned bits, bool is_signed) {
  const unsigned cell = a.ref.bits();
  if (bits >= cell) return a;
  if (!is_signed) return logic("and", a, constant(cell, low_bits(bits)));
  if (const auto number = a.shape.number()) return constant(cell, sign_extend(*number, bits));
  return of(ir_.resize(ir_.resize(value(a), bits, true), cell, true));
}

Ref Algebra::mask(const Term& predicate) {
  if (predicate.ref.is_vector()) return ir_.bitcast(predicate.ref, {Element::I32});
  return ir_.resize(predicate.ref, 32, true);
}

Ref Algebra::condition(const Term& predicate, unsigned bits) {
  if (!is_mask(predicate)) return predicate.ref;
  Pattern lane_bits;
  std::ranges::copy(kLaneBit<uint32_t>, lane_bits.begin());
  const Ref each = ir_.vector(integer_of(bits), lane_bits);
  return ir_.compare("eq", ir_.binary("and", ir_.resize(predicate.ref, bits, false), each), each);
}

Term Algebra::combine(std::string_view operation, const Term& a, const Term& b) {
  if (!is_mask(a) && a.ref.kind == b.ref.kind) return of(ir_.binary(operation, a.ref, b.ref));
  return of_mask(ir_.binary(operation, mask(a), mask(b)));
}

Term Algebra::invert(const Term& predicate) {
  return {predicate.shape.varying ? kVarying : Shape{}, ir_.binary("xor", predicate.ref, ~uint64_t{0})};
}

Term Algebra::choose(const Term& predicate, const Term& a, const Term& b) {
  Term chosen;
  if (Shape shape = meet(a.shape, b.shape); predicate.shape.uniform() && !shape.varying) {
    chosen = {shape, shape.constant ? a.ref : ir_.select(predicate.ref, a.ref, b.ref)};
  } else {
    chosen = of(ir_.select(condition(predicate, a.ref.bits()), value(a), value(b)));
  }
  for (size_t i = 0; i < chosen.suspicion.size(); ++i) {
    if (!a.suspicion[i] && !b.suspicion[i]) continue;
    const auto lanes = [&](const Term& term) {
      return of_mask(term.suspicion[i] ? term.suspicion[i] : IrBuilder::literal(Element::I32, 0));
    };
    chosen.suspicion[i] = choose_predicate(predicate, lanes(a), lanes(b)).ref;
  }
  return chosen;
}

Term Algebra::choose_predicate(const Term& predicate, const Term& a, const Term& b) {
  return combine("xor", b, combine("and", predicate, combine("xor", a, b)));
}

}  // namespace ptxemu::jit
