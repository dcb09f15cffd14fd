// What the floating-point families share: PTX's types and modifiers in the terms of numerics/.
#pragma once

#include <optional>

#include "emulator/isa/lanewise.h"
#include "emulator/isa/selection.h"
#include "numerics/arithmetic.h"
#include "numerics/host.h"
#include "support/bits.h"

namespace ptxemu::isa {

inline constexpr numerics::Subnormals kKeep = numerics::Subnormals::Keep;
inline constexpr numerics::Subnormals kFlush = numerics::Subnormals::Flush;

// One float, or two packed side by side. Small, so that it fits in an op's mode.
class FloatType {
 public:
  // Empty unless `type` is a float that an H100 has.
  static std::optional<FloatType> of(ptx::Type type);

  const numerics::Format& format() const;
  unsigned count() const { return is_packed_ ? 2 : 1; }
  unsigned element_bits() const { return element_bits_; }
  uint64_t element(uint64_t operand, unsigned index) const {
    return operand >> index * element_bits_ & low_bits(element_bits_);
  }

  // Applies `function` to each element of the operands, and packs the results.
  template <class Function, class... Operands>
  uint64_t map(Function function, Operands... operands) const {
    uint64_t packed = 0;
    for (unsigned i = 0; i < count(); ++i) packed |= function(element(operands, i)...) << i * element_bits_;
    return packed;
  }

 private:
  explicit FloatType(ptx::Type type);

  ptx::Type element_;
  uint8_t element_bits_ : 7;
  bool is_packed_ : 1;
};

// To nearest if none is written. Empty for stochastic rounding.
std::optional<numerics::Rounding> rounding_of(const Selection& selection);
bool rounds_to_nearest(const Selection& selection);
bool rounds_to_integer(const Selection& selection);  // .rni and its kin
numerics::Subnormals take_ftz(Selection& selection);
numerics::Clamp take_clamp(Selection& selection);  // .sat or .relu

template <auto Function>
struct FloatResult;

template <class Bits, class... Args, Bits (*Function)(Args...)>
struct FloatResult<Function> {
  using Float = decltype(numerics::host::value(Bits{}));
  static Float lane(Args... args) { return numerics::host::value(Function(args...)); }
};

// lanewise() for a function that returns the bits of a float, or of halves.
template <auto Function>
constexpr Semantics lanewise_float() {
  return lanewise<FloatResult<Function>::lane>();
}

// Calls `choose.operator()<Bits, kSubnormals>()` for f32, f32 with .ftz, or f64.
template <class Choose>
Semantics for_host_float(Selection& selection, ptx::Type type, Choose choose) {
  if (type == ptx::Type::F64) return choose.template operator()<uint64_t, kKeep>();
  if (type != ptx::Type::F32) return {};
  return selection.take("ftz") ? choose.template operator()<uint32_t, kFlush>()
                               : choose.template operator()<uint32_t, kKeep>();
}

// Calls `choose.operator()<kRounding>()` for the four roundings of IEEE 754.
template <class Choose>
Semantics for_rounding(const Selection& selection, Choose choose) {
  using enum numerics::Rounding;
  const std::optional<numerics::Rounding> rounding = rounding_of(selection);
  if (rounding == NearestEven) return choose.template operator()<NearestEven>();
  if (rounding == TowardZero) return choose.template operator()<TowardZero>();
  if (rounding == Down) return choose.template operator()<Down>();
  if (rounding == Up) return choose.template operator()<Up>();
  return {};
}

}  // namespace ptxemu::isa
