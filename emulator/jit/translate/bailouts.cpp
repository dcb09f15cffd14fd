#include "emulator/jit/translate/bailouts.h"

#include <utility>

namespace ptxemu::jit {

void Bailouts::add(const Ref& condition, unsigned bits) {
  Ref& sum = condition.is_vector() ? vectors_[bits] : scalar_;
  const Ref term = condition.is_vector() ? ir_.resize(condition, bits, true) : condition;
  sum = sum ? ir_.binary("or", sum, term) : term;
}

void Bailouts::add_if(const Ref& scalar, const Ref& condition) {
  const Ref both = ir_.binary("and", ir_.resize(condition, 32, true), ir_.resize(scalar, 32, true));
  add(ir_.compare("slt", both, 0));
}

void Bailouts::add_lanes(const Ref& mask) {
  if (mask) lanes_ = lanes_ ? ir_.binary("or", lanes_, mask) : mask;
}

// Zero times a number is NaN unless the number is finite, and a NaN stays in a sum.
void Bailouts::add_non_finite(const Ref& number) {
  Ref& sum = finite_[{number.bits(), number.is_vector()}];
  sum = sum ? ir_.intrinsic("fma", {number, IrBuilder::like(number, 0), sum}) : ir_.binary("fmul", number, 0);
}

Ref Bailouts::settle(const Ref& lanes) {
  for (const auto& [key, sum] : std::exchange(finite_, {})) add(ir_.compare("uno", sum, sum), key.first);
  for (const auto& [bits, sum] : std::exchange(vectors_, {}))
    add_lanes(ir_.bitcast(ir_.compare("slt", sum, 0), {Element::I32}));
  if (lanes_) add(ir_.compare("ne", ir_.binary("and", std::exchange(lanes_, {}), lanes), 0));
  return std::exchange(scalar_, {});
}

}  // namespace ptxemu::jit
