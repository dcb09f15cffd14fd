#include "numerics/tensor.h"

#include <algorithm>
#include <bit>
#include <climits>
#include <cstdlib>
#include <optional>

#include "numerics/convert.h"
#include "numerics/real.h"

namespace ptxemu::numerics {
namespace {

int exponent_of(uint32_t a, int min_exponent) {
  return std::max(static_cast<int>(kF32.magnitude(a) >> kF32.fraction_bits) - kF32.bias(), min_exponent);
}

// The sum, if a term is not finite.
std::optional<uint32_t> non_finite_sum(std::span<const uint32_t> a, std::span<const uint32_t> b, uint32_t c) {
  if (kF32.is_nan(c)) return kF32.canonical_nan();
  std::optional<uint32_t> sum;
  if (kF32.is_infinite(c)) sum = c;
  for (size_t i = 0; i < a.size(); ++i) {
    if (kF32.is_finite(a[i]) && kF32.is_finite(b[i])) continue;
    const uint32_t infinity = kF32.infinity() | ((a[i] ^ b[i]) & kF32.sign_bit());
    const bool invalid = kF32.is_nan(a[i]) || kF32.is_nan(b[i]) || kF32.is_zero(a[i]) || kF32.is_zero(b[i]);
    if (invalid || (sum && *sum != infinity)) return kF32.canonical_nan();
    sum = infinity;
  }
  return sum;
}

Real product_of(uint32_t a, uint32_t b, int scale = 0) {
  const Real x = unpack(kF32, a);
  const Real y = unpack(kF32, b);
  return {x.negative != y.negative, x.exponent + y.exponent + scale, x.significand * y.significand};
}

int64_t in_units(const Real& term, int unit) {
  if (term.significand == 0) return 0;
  const auto units = static_cast<int64_t>(round_to_units(term, unit, Rounding::TowardZero));
  return term.negative ? -units : units;
}

uint32_t rounded_sum(int64_t sum, int unit, Format format, int kept_bits) {
  if (sum == 0) return 0;
  uint64_t magnitude = std::abs(sum);
  const int width = std::bit_width(magnitude);
  if (format == kF16) {
    const uint64_t half = round(kF16, {sum < 0, unit, magnitude}, {});
    return kF16.is_zero(half) ? 0 : convert(kF32, kF16, half);
  }
  if (unit + width > kF32.bias() + 1) return kF32.sign(sum < 0) | kF32.infinity();
  const int spare = std::max(width - 1 - kept_bits, 0);
  magnitude = magnitude >> spare << spare;
  const uint64_t single = round(kF32, {sum < 0, unit, magnitude}, {Rounding::TowardZero});
  return kF32.is_zero(single) ? 0 : single;
}

}  // namespace

uint32_t sum_products(std::span<const uint32_t> a, std::span<const uint32_t> b, uint32_t c,
                      const TensorMode& mode) {
  if (const std::optional<uint32_t> sum = non_finite_sum(a, b, c)) return *sum;

  int top = kF32.is_zero(c) ? INT_MIN : exponent_of(c, mode.sum.min_exponent());
  for (size_t i = 0; i < a.size(); ++i) {
    if (kF32.is_zero(a[i]) || kF32.is_zero(b[i])) continue;
    top = std::max(
        top, exponent_of(a[i], mode.a_min_exponent) + exponent_of(b[i], mode.b_min_exponent) + mode.scale);
  }
  if (top == INT_MIN) return 0;

  const int unit = std::max(top, mode.least_exponent) - mode.kept_bits;
  int64_t sum = in_units(unpack(kF32, c), unit);
  for (size_t i = 0; i < a.size(); ++i) sum += in_units(product_of(a[i], b[i], mode.scale), unit);
  return rounded_sum(sum, unit, mode.sum, mode.kept_bits);
}

uint32_t sum_groups(std::span<const ScaledGroup> groups, uint32_t c, Format scales) {
  constexpr int kKeptBits = 35;
  constexpr int kLeastExponent = -139;
  const int min_exponent = scales == kUe8m0 ? -kF32.bias() : scales.min_exponent();
  int top = kF32.is_zero(c) ? kLeastExponent : exponent_of(c, kF32.min_exponent());
  for (const auto& [sum, a, b] : groups) {
    if (kF32.is_nan(a) || kF32.is_nan(b)) return kF32.canonical_nan();
    if (!kF32.is_zero(a) && !kF32.is_zero(b))
      top = std::max(top, exponent_of(a, min_exponent) + exponent_of(b, min_exponent));
  }
  if (!kF32.is_finite(c)) return kF32.is_nan(c) ? kF32.canonical_nan() : c;

  const int unit = top - kKeptBits;
  int64_t total = in_units(unpack(kF32, c), unit);
  for (const auto& [sum, a, b] : groups) {
    const Real scale = product_of(a, b);
    const Real group = unpack(kF32, std::bit_cast<uint32_t>(sum));
    total += in_units(
        {group.negative, group.exponent + scale.exponent, group.significand * scale.significand}, unit);
  }
  return rounded_sum(total, unit, kF32, kKeptBits);
}

}  // namespace ptxemu::numerics
