#include "numerics/arithmetic.h"

#include <algorithm>
#include <utility>

#include "numerics/real.h"

namespace ptxemu::numerics {
namespace {

uint64_t invalid(Format format) { return format == kF64 ? kInvalidF64 : format.canonical_nan(); }

// The same value, with a significand of exactly `width` bits. It is not zero, nor wider than that.
Real widened(Real value, int width) {
  const int shift = width - value.width();
  return {value.negative, value.exponent - shift, value.significand << shift};
}

Real product(const Real& a, const Real& b) {
  return {a.negative != b.negative, a.exponent + b.exponent, a.significand * b.significand};
}

// The rounding only decides the sign of a zero.
Real sum(Real a, Real b, Rounding rounding) {
  const Real cancelled{rounding == Rounding::Down};
  if (a.significand == 0 && b.significand == 0 && a.negative != b.negative) return cancelled;
  if (b.significand == 0) return a;
  if (a.significand == 0) return b;

  // Room for a carry above, and for twenty guard bits below a product of two doubles.
  a = widened(a, 126);
  b = widened(b, 126);
  if (std::pair(a.exponent, a.significand) < std::pair(b.exponent, b.significand)) std::swap(a, b);
  const int gap = std::min(a.exponent - b.exponent, 127);
  Uint128 aligned = b.significand >> gap;
  if (aligned << gap != b.significand) aligned |= 1;

  a.significand = a.negative == b.negative ? a.significand + aligned : a.significand - aligned;
  return a.significand == 0 ? cancelled : a;
}

// Neither is zero.
Real quotient(Real a, const Real& b) {
  a = widened(a, 128);
  const Uint128 whole = a.significand / b.significand;
  const bool inexact = whole * b.significand != a.significand;
  return {a.negative != b.negative, a.exponent - b.exponent, whole | Uint128{inexact}};
}

// `a` is positive. Finds a bit a step, until there are enough to round to `format`.
Real root(Real a, Format format) {
  const int root_bits = format.fraction_bits + 4;
  a = widened(a, 2 * root_bits - 1);
  if (a.exponent % 2 != 0) a = widened(a, 2 * root_bits);
  uint64_t whole = 0;
  for (uint64_t bit = uint64_t{1} << (root_bits - 1); bit != 0; bit >>= 1) {
    const uint64_t trial = whole | bit;
    if (Uint128{trial} * trial <= a.significand) whole = trial;
  }
  const bool inexact = Uint128{whole} * whole != a.significand;
  return {false, a.exponent / 2, whole | uint64_t{inexact}};
}

uint64_t sign_of_product(Format format, uint64_t a, uint64_t b) { return (a ^ b) & format.sign_bit(); }

}  // namespace

uint64_t add(Format format, uint64_t a, uint64_t b, Mode mode) {
  a = flush(format, a, mode.subnormals);
  b = flush(format, b, mode.subnormals);
  if (format.is_finite(a) && format.is_finite(b)) {
    return round(format, sum(unpack(format, a), unpack(format, b), mode.rounding), mode);
  }
  if (format.is_nan(a) || format.is_nan(b)) return propagate_nan(format, format.is_nan(b) ? b : a);
  if ((a ^ b) == format.sign_bit()) return invalid(format);
  return format.is_infinite(a) ? a : b;
}

uint64_t sub(Format format, uint64_t a, uint64_t b, Mode mode) {
  return add(format, a, neg(format, b), mode);
}

uint64_t mul(Format format, uint64_t a, uint64_t b, Mode mode) {
  a = flush(format, a, mode.subnormals);
  b = flush(format, b, mode.subnormals);
  if (format.is_finite(a) && format.is_finite(b)) {
    return round(format, product(unpack(format, a), unpack(format, b)), mode);
  }
  if (format.is_nan(a) || format.is_nan(b)) return propagate_nan(format, format.is_nan(b) ? b : a);
  if (format.is_zero(a) || format.is_zero(b)) return invalid(format);
  return sign_of_product(format, a, b) | format.infinity();
}

uint64_t fma(Format format, uint64_t a, uint64_t b, uint64_t c, Mode mode) {
  a = flush(format, a, mode.subnormals);
  b = flush(format, b, mode.subnormals);
  c = flush(format, c, mode.subnormals);
  for (const uint64_t operand : {b, c, a}) {
    if (format.is_nan(operand)) return propagate_nan(format, operand);
  }
  if (format.is_infinite(a) || format.is_infinite(b)) return add(format, mul(format, a, b), c);
  if (format.is_infinite(c)) return c;
  const Real exact_product = product(unpack(format, a), unpack(format, b));
  return round(format, sum(exact_product, unpack(format, c), mode.rounding), mode);
}

uint64_t div(Format format, uint64_t a, uint64_t b, Mode mode) {
  a = flush(format, a, mode.subnormals);
  b = flush(format, b, mode.subnormals);
  if (format.is_nan(a) || format.is_nan(b)) return propagate_nan(format, format.is_nan(a) ? a : b);
  const bool vanishes = format.is_zero(a) || format.is_infinite(b);
  const bool diverges = format.is_infinite(a) || format.is_zero(b);
  if (vanishes && diverges) return invalid(format);
  if (vanishes) return sign_of_product(format, a, b);
  if (diverges) return sign_of_product(format, a, b) | format.infinity();
  return round(format, quotient(unpack(format, a), unpack(format, b)), mode);
}

uint64_t rcp(Format format, uint64_t a, Mode mode) { return div(format, format.one(), a, mode); }

uint64_t sqrt(Format format, uint64_t a, Mode mode) {
  a = flush(format, a, mode.subnormals);
  if (format.is_nan(a)) return propagate_nan(format, a);
  if (format.is_zero(a) || a == format.infinity()) return a;
  if (format.is_negative(a)) return invalid(format);
  return round(format, root(unpack(format, a), format), mode);
}

uint64_t round_to_integral(Format format, uint64_t a, Mode mode) {
  a = flush(format, a, mode.subnormals);
  if (format.is_nan(a)) return propagate_nan(format, a);
  if (format.is_infinite(a)) return a;
  const Real value = unpack(format, a);
  if (value.exponent >= 0) return a;
  return round(format, {value.negative, 0, round_to_units(value, 0, mode.rounding)}, mode);
}

uint64_t abs(Format format, uint64_t a, Subnormals subnormals) {
  return format.is_nan(a) ? propagate_nan(format, a) : format.magnitude(flush(format, a, subnormals));
}

uint64_t neg(Format format, uint64_t a, Subnormals subnormals) {
  return format.is_nan(a) ? propagate_nan(format, a) : flush(format, a, subnormals) ^ format.sign_bit();
}

uint64_t clamp(Format format, uint64_t a, Clamp range) {
  if (range == Clamp::None) return a;
  if (format.is_nan(a)) return range == Clamp::Unit ? 0 : format.canonical_nan();
  if (format.is_negative(a)) return 0;
  return range == Clamp::Unit ? std::min(a, format.one()) : a;
}

}  // namespace ptxemu::numerics
