// The approximate instructions that ptxas builds around the special-function unit.
//
// Their multiplies and adds are ordinary ones, so each is written once over an Arithmetic: the exact
// one, or the host's, which gives the same bits on the terms of host.h and vectorises.
#pragma once

#include "numerics/arithmetic.h"
#include "numerics/host_half.h"
#include "numerics/sfu.h"

namespace ptxemu::numerics::approximate {

struct ExactArithmetic {
  static uint32_t scale(uint32_t factor, uint32_t a) { return mul(factor, a); }
  template <class Bits, Mode kMode = Mode{}>
  static Bits mul(Bits a, Bits b) {
    return numerics::mul(host::kFormatOf<Bits>, a, b, kMode);
  }
  template <class Bits>
  static Bits fma(Bits a, Bits b, Bits c) {
    return numerics::fma(host::kFormatOf<Bits>, a, b, c);
  }
};

struct HostArithmetic {
  // A multiply that feeds the unit, to which all NaNs are alike. A test for them here would make the
  // unit's table reads conditional, and GCC could not vectorise those.
  static uint32_t scale(uint32_t factor, uint32_t a) {
    return host::bits(host::value(factor) * host::value(a));
  }
  template <class Bits, Mode kMode = Mode{}>
  static Bits mul(Bits a, Bits b) {
    return host::mul<Bits, kMode>(a, b);
  }
  template <class Bits>
  static Bits fma(Bits a, Bits b, Bits c) {
    return host::fma(a, b, c);
  }
};

using host::bits;
using host::blend;

// The unit flushes subnormals. Forms without .ftz scale them into its range, and the result back.
constexpr bool is_tiny(uint32_t a) { return sfu::magnitude_of(a) < sfu::kMinNormal; }
constexpr bool has_tiny_reciprocal(uint32_t a) {
  return sfu::magnitude_of(a) > sfu::magnitude_of(bits(0x1p126F));
}
constexpr uint32_t if_tiny(uint32_t a, float factor) { return blend(is_tiny(a), bits(factor), bits(1.0F)); }

template <class Arithmetic = ExactArithmetic>
uint32_t rcp(uint32_t a) {
  const uint32_t scale = blend(has_tiny_reciprocal(a), bits(0.25F), if_tiny(a, 0x1p24F));
  return Arithmetic::mul(scale, sfu::rcp(Arithmetic::scale(scale, a)));
}

template <class Arithmetic = ExactArithmetic>
uint32_t sqrt(uint32_t a) {
  return Arithmetic::mul(if_tiny(a, 0x1p-12F), sfu::sqrt(Arithmetic::scale(if_tiny(a, 0x1p24F), a)));
}

template <class Arithmetic = ExactArithmetic>
uint32_t rsqrt(uint32_t a) {
  return Arithmetic::mul(if_tiny(a, 0x1p12F), sfu::rsqrt(Arithmetic::scale(if_tiny(a, 0x1p24F), a)));
}

template <class Arithmetic = ExactArithmetic>
uint32_t lg2(uint32_t a) {
  const uint32_t scaled = sfu::lg2(Arithmetic::scale(if_tiny(a, 0x1p24F), a));
  return Arithmetic::fma(scaled, bits(1.0F), blend(is_tiny(a), bits(-24.0F), bits(0.0F)));
}

template <class Arithmetic = ExactArithmetic>
uint32_t ex2(uint32_t a) {
  const bool underflows = a > bits(-126.0F);
  const uint32_t power = sfu::ex2(Arithmetic::scale(blend(underflows, bits(0.5F), bits(1.0F)), a));
  return Arithmetic::mul(power, blend(underflows, power, bits(1.0F)));
}

// div.full differs from div.approx only in how it treats a huge divisor: neither refines its result.
enum class Division : uint8_t { Approx, Full };

// a / b is the product of these two, a multiply that ptxas may fuse with a later add.
struct Factors {
  uint32_t dividend;
  uint32_t reciprocal;
};

template <Division kDivision, Subnormals kSubnormals, class Arithmetic = ExactArithmetic>
Factors division_factors(uint32_t a, uint32_t b) {
  constexpr Mode kMode{.subnormals = kSubnormals};
  if constexpr (kDivision == Division::Approx && kSubnormals == Subnormals::Flush) return {a, sfu::rcp(b)};
  uint32_t scale = kSubnormals == Subnormals::Keep ? if_tiny(b, 0x1p24F) : bits(1.0F);
  if constexpr (kDivision == Division::Full) scale = blend(has_tiny_reciprocal(b), bits(0.25F), scale);
  return {Arithmetic::template mul<uint32_t, kMode>(scale, a), sfu::rcp(Arithmetic::scale(scale, b))};
}

template <Division kDivision, Subnormals kSubnormals, class Arithmetic = ExactArithmetic>
uint32_t div(uint32_t a, uint32_t b) {
  const Factors factors = division_factors<kDivision, kSubnormals, Arithmetic>(a, b);
  return Arithmetic::template mul<uint32_t, Mode{.subnormals = kSubnormals}>(factors.dividend,
                                                                             factors.reciprocal);
}

// ex2 or tanh of a half: the f32 unit's result, cut toward zero. Overflow still gives infinity.
template <Format kFormat, uint32_t (*kUnit)(uint32_t)>
uint32_t of_half(uint32_t a) {
  const uint32_t wide = kUnit(bits(host::widen_half<kFormat>(a)));
  if constexpr (kFormat == kBf16) return wide >> 16;
  const int32_t exponent = sfu::exponent_of(wide);
  const uint32_t normal = (sfu::magnitude_of(wide) - 0x3800'0000) >> 13;
  const uint32_t subnormal = sfu::significand_of(wide) >> sfu::shift_count(-1 - exponent);
  const uint32_t finite = blend(exponent < -14, subnormal, normal);
  const uint32_t number = (wide >> 16 & 0x8000) | blend(exponent > 15, 0x7c00U, finite);
  return blend(wide == sfu::kNan, 0x7fffU, number);
}

// The f64 forms with .ftz see only the high word of `a`, and give only a high word. Its 20 fraction
// bits go through the f32 unit.

inline constexpr uint32_t kHighInfinity = 0x7ff0'0000;

// The f32 with the fraction of the high word `a`, in [1, 2) · 2^exponent.
constexpr uint32_t fraction_as_f32(uint32_t a, int32_t exponent) {
  return (exponent + 127) << 23 | (a & 0xf'ffff) << 3;
}

// The high word of the positive f32 `a` times 2^exponent, or zero if that is subnormal.
constexpr uint32_t as_high_word(uint32_t a, int32_t exponent) {
  const auto word = static_cast<int32_t>((a >> 3) + ((exponent + 1023 - 127) << 20));
  return word < 0x10'0000 ? 0 : word;
}

constexpr uint64_t rcp_ftz_f64(uint64_t a) {
  const auto high = static_cast<uint32_t>(a >> 32);
  const int32_t exponent = (sfu::magnitude_of(high) >> 20) - 1023;
  const uint32_t ordinary = as_high_word(sfu::rcp(fraction_as_f32(high, 0)), -exponent);
  const uint32_t number = (high & sfu::kSign) | (exponent == -1023 ? kHighInfinity : ordinary);
  return uint64_t{(high & ~sfu::kSign) > kHighInfinity ? sfu::kNan : number} << 32;
}

constexpr uint64_t rsqrt_ftz_f64(uint64_t a) {
  const auto high = static_cast<uint32_t>(a >> 32);
  const int32_t exponent = (sfu::magnitude_of(high) >> 20) - 1023;
  uint32_t result = as_high_word(sfu::rsqrt(fraction_as_f32(high, exponent & 1)), -(exponent >> 1));
  result = high == kHighInfinity ? 0 : result;
  result = high > kHighInfinity ? sfu::kNan : result;
  return uint64_t{exponent == -1023 ? (high & sfu::kSign) | kHighInfinity : result} << 32;
}

// Without .ftz, one step of a cubic iteration follows.
template <class Arithmetic = ExactArithmetic>
uint64_t rsqrt_f64(uint64_t a) {
  const bool tiny = (a & kF64.infinity()) == 0;
  const uint64_t scaled = Arithmetic::mul(a, bits(tiny ? 0x1p54 : 1.0));
  const uint64_t y = rsqrt_ftz_f64(scaled);
  const uint64_t error = Arithmetic::fma(scaled, Arithmetic::mul(y, y) ^ kF64.sign_bit(), bits(1.0));
  const uint64_t slope = Arithmetic::fma(error, bits(0.375), bits(0.5));
  const uint64_t refined = Arithmetic::fma(slope, Arithmetic::mul(y, error), y);
  uint64_t result = Arithmetic::mul(refined, bits(tiny ? 0x1p27 : 1.0));
  result = kF64.is_negative(a) ? kInvalidF64 : result;
  result = kF64.is_zero(a) || a == kF64.infinity() ? y : result;
  return host::propagate_nan(a, result);
}

}  // namespace ptxemu::numerics::approximate
