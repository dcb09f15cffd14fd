// The common f32 and f64 operations on the host's own floating-point unit, written to vectorise.
//
// Each gives the bits of its namesake in arithmetic.h, compare.h or convert.h, but only on a thread in
// x86's default floating-point state. A uint32_t holds an f32 and a uint64_t an f64.
#pragma once

#include <bit>
#include <cmath>
#include <concepts>
#include <limits>

#include "numerics/format.h"

namespace ptxemu::numerics::host {

template <class Bits>
inline constexpr Format kFormatOf = sizeof(Bits) == 8 ? kF64 : kF32;
template <class Bits>
inline constexpr Bits kSignOf = kFormatOf<Bits>.sign_bit();

constexpr float value(uint32_t a) { return std::bit_cast<float>(a); }
constexpr double value(uint64_t a) { return std::bit_cast<double>(a); }
constexpr uint32_t bits(float x) { return std::bit_cast<uint32_t>(x); }
constexpr uint64_t bits(double x) { return std::bit_cast<uint64_t>(x); }

// A select that stays one: GCC turns related ?: into branches, and cannot vectorise table reads in those.
template <class Bits>
constexpr Bits blend(bool condition, Bits if_true, Bits if_false) {
  return if_false ^ ((if_true ^ if_false) & -Bits{condition});
}

// The bits of a result, with a device's NaN. In f64 that is x86's.
inline uint32_t result(float x) { return std::isnan(x) ? 0x7fff'ffff : bits(x); }
inline uint64_t result(double x) { return bits(x); }

inline uint32_t flush(uint32_t a) { return (a & 0x7f80'0000) == 0 ? a & 0x8000'0000 : a; }

template <Subnormals kSubnormals, class Bits>
auto operand(Bits a) {
  if constexpr (kSubnormals == Subnormals::Flush) a = flush(a);
  return value(a);
}

// Of two NaNs x86 keeps whichever the compiler put first. Clearing the loser leaves it no choice.
inline float unless_nan(float x, float /*winner*/) { return x; }
inline double unless_nan(double x, double winner) { return std::isnan(winner) ? 0 : x; }

// x + y, cut toward zero and made odd if that lost anything: it can then be rounded again, to a
// format with at least two bits fewer, as if for the first time.
template <std::floating_point T>
T sum_to_odd(T x, T y) {
  const T sum = x + y;
  const T y_part = sum - x;
  const T error = (x - (sum - y_part)) + (y - y_part);
  const auto overshot = (bits(sum) ^ bits(error)) >> (8 * sizeof(T) - 1);
  return std::abs(error) > 0 ? value((bits(sum) - overshot) | 1) : sum;
}

// `x` rounded to f32, in the roundings that vector handlers need. A NaN stays as x86 converts it.
template <Mode kMode>
float narrow(double x) {
  constexpr Rounding kRounding = kMode.rounding;
  static_assert(kRounding != Rounding::NearestAway && kRounding != Rounding::Up);
  if constexpr (kMode.subnormals == Subnormals::Flush) {
    // The numbers nearest to zero that reach ±2^-126 when rounded to 24 bits.
    constexpr double kPositive = kRounding == Rounding::NearestEven ? 0x0.ffffff8p-126 : 0x1p-126;
    constexpr double kNegative = kRounding == Rounding::Down ? -value(bits(0x0.ffffffp-126) + 1) : -kPositive;
    const bool tiny = (x > kNegative) & (x < kPositive);
    x = tiny ? std::copysign(0.0, x) : x;
  }
  const auto nearest = static_cast<float>(x);
  const uint32_t downward = std::signbit(nearest) ? 1 : -1;
  uint32_t step = 0;
  if constexpr (kRounding == Rounding::TowardZero) step = std::abs(double{nearest}) > std::abs(x) ? -1 : 0;
  if constexpr (kRounding == Rounding::Down) step = nearest > x ? downward : 0;
  return value(bits(nearest) + step);
}

// x + y as an f32, in a directed rounding.
template <Mode kMode>
uint32_t directed_sum(double x, double y) {
  // Rounding down, terms that cancel give -0.
  return result(narrow<kMode>(kMode.rounding == Rounding::Down ? -sum_to_odd(-x, -y) : sum_to_odd(x, y)));
}

// Just below 2^-126 the host rounds to 23 bits and a device to 24. Twice the result has all 24.
inline uint32_t flush_result(float x, float twice) {
  return std::abs(twice) < 0x1p-125F ? bits(x) & 0x8000'0000 : result(x);
}

// Only f32 has modes other than the default.

template <class Bits, Mode kMode = Mode{}>
Bits add(Bits a, Bits b) {
  const auto x = operand<kMode.subnormals>(a);
  const auto y = operand<kMode.subnormals>(b);
  if constexpr (kMode.rounding != Rounding::NearestEven) return directed_sum<kMode>(x, y);
  if constexpr (kMode.subnormals == Subnormals::Flush) return flush(result(x + y));  // a tiny sum is exact
  return result(unless_nan(x, y) + y);
}

template <class Bits, Mode kMode = Mode{}>
Bits sub(Bits a, Bits b) {
  if constexpr (sizeof(Bits) == 4) return add<Bits, kMode>(a, b ^ kSignOf<Bits>);
  return result(unless_nan(value(a), value(b)) - value(b));
}

template <class Bits, Mode kMode = Mode{}>
Bits mul(Bits a, Bits b) {
  const auto x = operand<kMode.subnormals>(a);
  const auto y = operand<kMode.subnormals>(b);
  static_assert(kMode.rounding == Rounding::NearestEven);
  if constexpr (kMode.subnormals == Subnormals::Flush) return flush_result(x * y, (x + x) * y);
  return result(unless_nan(x, y) * y);
}

template <class Bits, Mode kMode = Mode{}>
Bits fma(Bits a, Bits b, Bits c) {
  const auto x = operand<kMode.subnormals>(a);
  const auto y = operand<kMode.subnormals>(b);
  const auto z = operand<kMode.subnormals>(c);
  if constexpr (kMode.rounding != Rounding::NearestEven) return directed_sum<kMode>(double{x} * y, z);
  if constexpr (kMode.subnormals == Subnormals::Flush) {
    return flush_result(std::fma(x, y, z), std::fma(x + x, y, z + z));
  }
  return result(std::fma(unless_nan(unless_nan(x, y), z), y, unless_nan(z, y)));
}

template <class Bits, Subnormals kSubnormals = Subnormals::Keep>
Bits div(Bits a, Bits b) {
  const auto x = operand<kSubnormals>(a);
  const auto y = operand<kSubnormals>(b);
  if constexpr (kSubnormals == Subnormals::Flush) return flush_result(x / y, (x + x) / y);
  return result(x / y);
}

template <class Bits, Subnormals kSubnormals = Subnormals::Keep>
Bits rcp(Bits a) {
  return div<Bits, kSubnormals>(kFormatOf<Bits>.one(), a);
}

template <class Bits, Subnormals kSubnormals = Subnormals::Keep>
Bits sqrt(Bits a) {
  const auto x = operand<kSubnormals>(a);
  // Not result(): Clang 22 drops a choice between a root and a NaN, as if all NaNs were alike.
  const bool is_nan = sizeof a == 4 && bits(x) > 0x7f80'0000 && bits(x) != 0x8000'0000;
  return blend<Bits>(is_nan, 0x7fff'ffff, bits(std::sqrt(x)));
}

// `otherwise`, unless `a` is a NaN.
template <class Bits>
Bits propagate_nan(Bits a, Bits otherwise) {
  const Bits nan = sizeof(Bits) == 8 ? a | kF64.quiet_bit() : kF32.canonical_nan();
  return std::isnan(value(a)) ? nan : otherwise;
}

template <class Bits, Subnormals kSubnormals = Subnormals::Keep>
Bits abs(Bits a) {
  return propagate_nan<Bits>(a, bits(operand<kSubnormals>(a)) & ~kSignOf<Bits>);
}

template <class Bits, Subnormals kSubnormals = Subnormals::Keep>
Bits neg(Bits a) {
  return propagate_nan<Bits>(a, bits(operand<kSubnormals>(a)) ^ kSignOf<Bits>);
}

template <class Bits, Subnormals kSubnormals = Subnormals::Keep>
Bits min(Bits a, Bits b) {
  const auto x = operand<kSubnormals>(a);
  const auto y = operand<kSubnormals>(b);
  const Bits of_numbers = x == y ? bits(x) | bits(y) : bits(y < x ? y : x);
  return std::isnan(x) ? propagate_nan(b, bits(y)) : of_numbers;
}

template <class Bits, Subnormals kSubnormals = Subnormals::Keep>
Bits max(Bits a, Bits b) {
  const auto x = operand<kSubnormals>(a);
  const auto y = operand<kSubnormals>(b);
  const Bits of_numbers = x == y ? bits(x) & bits(y) : bits(y > x ? y : x);
  return std::isnan(x) ? propagate_nan(b, bits(y)) : of_numbers;
}

// .sat
template <Subnormals kSubnormals = Subnormals::Keep>
uint32_t clamp_to_unit(uint32_t a) {
  const float x = operand<kSubnormals>(a);
  const float at_most_one = x > 1 ? 1 : x;
  return x > 0 ? bits(at_most_one) : 0;
}

template <Rounding kRounding, std::floating_point T>
T integral(T x) {
  static_assert(kRounding != Rounding::NearestAway);
  if constexpr (kRounding == Rounding::TowardZero) return std::trunc(x);
  if constexpr (kRounding == Rounding::Down) return std::floor(x);
  if constexpr (kRounding == Rounding::Up) return std::ceil(x);
  return std::nearbyint(x);
}

template <class Bits, Mode kMode>
Bits round_to_integral(Bits a) {
  return propagate_nan(a, bits(integral<kMode.rounding>(operand<kMode.subnormals>(a))));
}

template <std::integral Integer, class Bits, Mode kMode>
Integer to_integer(Bits a) {
  using Limits = std::numeric_limits<Integer>;
  auto x = operand<kMode.subnormals>(a);
  if constexpr (kMode.rounding != Rounding::TowardZero) x = integral<kMode.rounding>(x);
  using Float = decltype(x);
  constexpr Float kLowest = Limits::min();
  constexpr Float kBeyond = 2 * static_cast<Float>(Integer{1} << (Limits::digits - 1));
  constexpr Integer kOfNan =
      sizeof(Bits) == 8 || sizeof(Integer) == 8 ? Integer{1} << (8 * sizeof(Integer) - 1) : 0;

  const Float not_too_low = x > kLowest ? x : kLowest;
  const auto in_range = static_cast<Integer>(x < kBeyond ? not_too_low : 0);
  const Integer number = x >= kBeyond ? Limits::max() : in_range;
  return std::isnan(x) ? kOfNan : number;
}

template <class Bits, std::integral Integer>
Bits from_integer(Integer a) {
  return bits(static_cast<decltype(value(Bits{}))>(a));
}

// With .ftz a device passes the operand through its f32 unit first, which makes a NaN canonical.
template <Subnormals kSubnormals>
uint64_t f32_to_f64(uint32_t a) {
  return bits(double{value(kSubnormals == Subnormals::Flush ? propagate_nan(a, flush(a)) : a)});
}

template <Mode kMode>
uint32_t f64_to_f32(uint64_t a) {
  return bits(narrow<kMode>(value(a)));
}

}  // namespace ptxemu::numerics::host
