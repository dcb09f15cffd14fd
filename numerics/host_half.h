// f16 and bf16 by way of the host's f32, on the terms of host.h. A half is the low 16 bits of a word;
// the high ones are ignored in operands, and clear in results.
#pragma once

#include <algorithm>

#include "numerics/host.h"

namespace ptxemu::numerics::host {

// Exact, whatever the floating-point state. A NaN stays some NaN.
template <Format kFormat>
float widen_half(uint32_t a) {
  if constexpr (kFormat == kBf16) return value(a << 16);
  const auto magnitude = static_cast<int32_t>(a & 0x7fff);
  const uint32_t normal = (magnitude << 13) + blend(magnitude >= 0x7c00, 0x7000'0000U, 0x3800'0000U);
  const uint32_t subnormal = bits(static_cast<float>(magnitude) * 0x1p-24F);
  return value((a << 16 & 0x8000'0000) | blend(magnitude < 0x400, subnormal, normal));
}

// Rounds to nearest even.
template <Format kFormat>
uint32_t narrow_to_half(float x) {
  uint32_t number = (bits(x) + 0x7fff + (bits(x) >> 16 & 1)) >> 16;
  if constexpr (kFormat == kF16) {
    const float size = std::abs(x);
    const uint32_t normal = (bits(size) - 0x3800'0000 + 0xfff + (bits(size) >> 13 & 1)) >> 13;
    // The last place of 0.5 is 2^-24, that of a subnormal f16.
    const uint32_t subnormal = bits(size + 0.5F) - bits(0.5F);
    const uint32_t finite = size < 0x1p-14F ? subnormal : normal;
    number = (bits(x) >> 16 & 0x8000) | (size < 0x1p16F ? finite : 0x7c00);
  }
  return std::isnan(x) ? 0x7fff : number;
}

inline uint32_t f16_to_f32(uint32_t a) { return result(widen_half<kF16>(a)); }
// A device only shifts the bits, so a NaN keeps its payload.
inline uint32_t bf16_to_f32(uint32_t a) { return a << 16; }

template <Format kFormat>
uint32_t f32_to_half(uint32_t a) {
  return narrow_to_half<kFormat>(value(a));
}

// e4m3 and e5m2, to nearest even and then cut to the largest finite number, as cvt always has them.
template <Format kFormat>
uint32_t f32_to_quarter(uint32_t a) {
  constexpr unsigned kDropped = kF32.fraction_bits - kFormat.fraction_bits;
  constexpr uint32_t kLeastNormal = static_cast<uint32_t>(kF32.bias() + kFormat.min_exponent())
                                    << kF32.fraction_bits;
  // The last place of this is that of a subnormal.
  constexpr uint32_t kRounder = kLeastNormal + (kDropped << kF32.fraction_bits);
  const uint32_t size = a & 0x7fff'ffff;
  const uint32_t normal = (size - kLeastNormal + (1U << kF32.fraction_bits) + (1U << kDropped) / 2 - 1 +
                           (size >> kDropped & 1)) >>
                          kDropped;
  const uint32_t subnormal = bits(value(size) + value(kRounder)) - kRounder;
  const uint32_t finite =
      std::min<uint32_t>(blend(size < kLeastNormal, subnormal, normal), kFormat.max_finite());
  return blend<uint32_t>(size > kF32.infinity(), 0x7f, (a >> 24 & 0x80) | finite);
}

// An f32 has more than twice the bits of a half, so a sum or product survives rounding twice.

template <Format kFormat>
uint32_t add_halves(uint32_t a, uint32_t b) {
  return narrow_to_half<kFormat>(widen_half<kFormat>(a) + widen_half<kFormat>(b));
}

template <Format kFormat>
uint32_t sub_halves(uint32_t a, uint32_t b) {
  return narrow_to_half<kFormat>(widen_half<kFormat>(a) - widen_half<kFormat>(b));
}

template <Format kFormat>
uint32_t mul_halves(uint32_t a, uint32_t b) {
  return narrow_to_half<kFormat>(widen_half<kFormat>(a) * widen_half<kFormat>(b));
}

// A fused one does not: every step before the last rounds to odd.
template <Format kFormat>
uint32_t fma_halves(uint32_t a, uint32_t b, uint32_t c) {
  const float x = widen_half<kFormat>(a);
  const float y = widen_half<kFormat>(b);
  const float z = widen_half<kFormat>(c);
  if constexpr (kFormat == kF16) return narrow_to_half<kF16>(sum_to_odd(x * y, z));
  // A product of bf16s can leave the range of f32.
  const double sum = sum_to_odd<double>(double{x} * y, z);
  const float cut = narrow<Mode{Rounding::TowardZero}>(sum);
  return narrow_to_half<kFormat>(value(bits(cut) | (cut != sum ? 1 : 0)));
}

template <Format kFormat>
bool is_nan_half(uint32_t a) {
  return static_cast<int32_t>(a & 0x7fff) > static_cast<int32_t>(kFormat.infinity());
}

template <Format kFormat>
uint32_t abs_half(uint32_t a) {
  return is_nan_half<kFormat>(a) ? 0x7fff : a & 0x7fff;
}

template <Format kFormat>
uint32_t neg_half(uint32_t a) {
  return is_nan_half<kFormat>(a) ? 0x7fff : (a & 0xffff) ^ 0x8000;
}

template <Format kFormat, bool kMax>
uint32_t extreme_of_halves(uint32_t a, uint32_t b) {
  const auto rank = [](uint32_t half) { return static_cast<int32_t>((half & 0x7fff) ^ -(half >> 15 & 1)); };
  const uint32_t of_numbers = (rank(a) > rank(b)) == kMax ? a : b;
  const uint32_t if_a_is_nan = is_nan_half<kFormat>(b) ? 0x7fff : b;
  const uint32_t otherwise = is_nan_half<kFormat>(b) ? a : of_numbers;
  return (is_nan_half<kFormat>(a) ? if_a_is_nan : otherwise) & 0xffff;
}

}  // namespace ptxemu::numerics::host
