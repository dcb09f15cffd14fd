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

int64_t product_in_units(uint32_t a, uint32_t b, int unit) {
  const Real x = unpack(kF32, a);
  const Real y = unpack(kF32, b);
  const Real product{false, x.exponent + y.exponent, x.significand * y.significand};
  if (product.significand == 0) return 0;
  const auto units = static_cast<int64_t>(round_to_units(product, unit, Rounding::TowardZero));
  return x.negative != y.negative ? -units : units;
}

}  // namespace

uint32_t sum_products(std::span<const uint32_t> a, std::span<const uint32_t> b, uint32_t c,
                      const TensorMode& mode) {
  if (const std::optional<uint32_t> sum = non_finite_sum(a, b, c)) return *sum;

  int top = kF32.is_zero(c) ? INT_MIN : exponent_of(c, mode.sum.min_exponent());
  for (size_t i = 0; i < a.size(); ++i) {
    if (kF32.is_zero(a[i]) || kF32.is_zero(b[i])) continue;
    top = std::max(top, exponent_of(a[i], mode.a_min_exponent) + exponent_of(b[i], mode.b_min_exponent));
  }
  if (top == INT_MIN) return 0;

  const int unit = top - mode.kept_bits;
  int64_t sum = product_in_units(c, kF32.one(), unit);
  for (size_t i = 0; i < a.size(); ++i) sum += product_in_units(a[i], b[i], unit);
  if (sum == 0) return 0;

  uint64_t magnitude = std::abs(sum);
  const int width = std::bit_width(magnitude);
  if (mode.sum == kF16) {
    const uint64_t half = round(kF16, {sum < 0, unit, magnitude}, {});
    return kF16.is_zero(half) ? 0 : convert(kF32, kF16, half);
  }
  if (unit + width > kF32.bias() + 1) return kF32.sign(sum < 0) | kF32.infinity();
  const int spare = std::max(width - 1 - mode.kept_bits, 0);
  magnitude = magnitude >> spare << spare;
  const uint64_t single = round(kF32, {sum < 0, unit, magnitude}, {Rounding::TowardZero});
  return kF32.is_zero(single) ? 0 : single;
}

}  // namespace ptxemu::numerics
