// Values while a tracelet computes them, and the arithmetic that keeps them from becoming vectors.
#pragma once

#include <array>
#include <set>

#include "emulator/jit/shape.h"
#include "emulator/jit/translate/bailouts.h"
#include "emulator/jit/translate/ir_builder.h"

namespace ptxemu::jit {

// Masks of the lanes in which a value may have poison, by how long that lasts. An empty one has no lanes.
enum Lasting : uint8_t { kWhileNonFinite, kUntilDecided, kWhileZero, kUntilDropped };
using Suspicion = std::array<Ref, 4>;

struct Term {
  static constexpr uint32_t kNoOp = ~0U;

  Shape shape;
  // The base, or all lanes if it is varying. A number is an integer as wide as its cell. A varying predicate
  // is a vector of i1, or an i32 with a bit for each lane.
  Ref ref;
  uint32_t computed_by =
      kNoOp;  // numbers the float arithmetic of this tracelet whose result it is, up to its sign
  bool not_subnormal = false;
  Suspicion suspicion{};
};

class Algebra {
 public:
  Algebra(IrBuilder& ir, Bailouts& bailouts, std::set<Pattern>& patterns)
      : ir_(ir), bailouts_(bailouts), patterns_(patterns) {}

  // ---- Numbers ----

  static Term constant(unsigned bits, uint64_t number);
  static Term of(const Ref& value) { return {value.is_vector() ? kVarying : Shape{}, value}; }
  // Bails out where it may have poison, which can then be forgotten.
  Term trust(Term term);
  Term with_pattern(Term base, const Pattern& pattern);
  Ref value(const Term& term);  // a scalar if it is uniform, or else a vector
  Ref lanes(const Term& term) { return ir_.splat(value(term), kWarpSize); }

  Term add(const Term& a, const Term& b);
  Term negate(const Term& a) { return multiply(a, constant(a.ref.bits(), ~uint64_t{0})); }
  Term multiply(const Term& a, const Term& b);
  Term shift_left(const Term& a, const Term& count);
  Term shift_right(const Term& a, const Term& count, bool is_signed);
  Term logic(std::string_view operation, const Term& a, const Term& b);  // and, or, xor
  Term widen(const Term& a, bool is_signed);
  Term narrow(const Term& a);
  Term extend_in_cell(const Term& a, unsigned bits, bool is_signed);

  // ---- Predicates ----

  Ref mask(const Term& predicate);
  static Term of_mask(const Ref& mask) { return {kVarying, mask}; }
  Ref condition(const Term& predicate, unsigned bits);  // for a choice between values of that width
  Term combine(std::string_view operation, const Term& a, const Term& b);
  Term invert(const Term& predicate);
  Term choose(const Term& predicate, const Term& a, const Term& b);
  Term choose_predicate(const Term& predicate, const Term& a, const Term& b);

 private:
  template <class Function>
  Term map_pattern(Term base, Function function);
  Term base_operation(std::string_view operation, const Term& a, const Term& b, unsigned zeros,
                      uint64_t (*fold)(uint64_t, uint64_t));

  IrBuilder& ir_;
  Bailouts& bailouts_;
  std::set<Pattern>& patterns_;
};

}  // namespace ptxemu::jit
