// An H100's special-function unit, exact for every f32 input: the .approx.ftz instructions, and tanh.
//
// Each function computes the ordinary case and then selects among the special ones, with no branch.
// The few float operations are exact, so the host's floating-point state cannot matter.
#pragma once

#include <bit>

#include "numerics/sfu_interpolator.h"
#include "numerics/sfu_tables.h"

namespace ptxemu::numerics::sfu {

inline constexpr uint32_t kSign = 0x8000'0000;
inline constexpr int32_t kMinNormal = 0x0080'0000;
inline constexpr int32_t kOne = 0x3f80'0000;
inline constexpr int32_t kInfinity = 0x7f80'0000;
inline constexpr int32_t kNan = 0x7fff'ffff;

// Signed, because AVX2 compares only signed integers.
constexpr int32_t magnitude_of(uint32_t a) { return static_cast<int32_t>(a & ~kSign); }

template <Weights kWeights, size_t kSegments>
constexpr Sum look_up(const std::array<PackedSegment, kSegments>& table, Position position) {
  return interpolate<kWeights>(table[position.segment].unpacked(), position.offset);
}

// significand · 2^(exponent - 23), or zero if that is subnormal. The significand is in [2^23, 2^24].
constexpr int32_t pack_or_flush(int32_t exponent, uint32_t significand) {
  const auto bits = static_cast<int32_t>(((exponent + 126) << 23) + significand);
  return bits < kMinNormal ? 0 : bits;
}

// (high · 2^20 + low) · 2^-kScale, cut to 24 bits. `high` is below 2^24 and `low` below 2^20.
template <int kScale>
constexpr uint32_t truncate(int32_t high, int32_t low) {
  constexpr float kUnit = 1.0F / static_cast<float>(uint64_t{1} << kScale);
  // Converting to float counts leading zeros, which AVX2 cannot do otherwise.
  const auto upper = static_cast<float>(high);
  const int32_t excess_bits = std::max(exponent_of(std::bit_cast<uint32_t>(upper)) - 3, 0);
  const auto lower = static_cast<float>(low >> excess_bits << excess_bits);
  return std::bit_cast<uint32_t>((upper * 0x1p20F + lower) * kUnit);
}

template <int kScale>
constexpr uint32_t truncate(Sum sum) {
  return truncate<kScale>(static_cast<int32_t>(sum.high >> 11),
                          static_cast<int32_t>((sum.high << 9 | sum.low) & 0xf'ffff));
}

constexpr uint32_t rcp(uint32_t a) {
  const Sum sum = look_up<kRcpWeights>(kRcpTable, rcp_position(a));
  const int32_t ordinary = pack_or_flush(-1 - exponent_of(a), sum.high >> 7);
  const uint32_t number = (a & kSign) | (magnitude_of(a) < kMinNormal ? kInfinity : ordinary);
  return magnitude_of(a) > kInfinity ? kNan : number;
}

// What sqrt, rsqrt and lg2 share: they are defined from zero to infinity.
constexpr uint32_t on_positive_axis(uint32_t a, uint32_t at_zero, uint32_t ordinary, uint32_t at_infinity) {
  uint32_t result = a == kInfinity ? at_infinity : ordinary;
  result = a > kInfinity ? kNan : result;
  return magnitude_of(a) < kMinNormal ? at_zero : result;
}

constexpr uint32_t rsqrt(uint32_t a) {
  const Sum sum = look_up<kRsqrtWeights>(kRsqrtTable, root_position(a));
  const bool is_power_of_four = (a & 0xff'ffff) == 0x80'0000;
  const uint32_t significand = is_power_of_four ? 1U << 24 : sum.high >> 7;
  return on_positive_axis(a, (a & kSign) | kInfinity, pack_or_flush(-1 - (exponent_of(a) >> 1), significand),
                          0);
}

constexpr uint32_t sqrt(uint32_t a) {
  const Sum sum = look_up<kSqrtWeights>(kSqrtTable, root_position(a));
  return on_positive_axis(a, a & kSign, pack_or_flush(exponent_of(a) >> 1, sum.high >> 8), kInfinity);
}

constexpr uint32_t ex2(uint32_t a) {
  const int32_t fixed = ex2_fixed_point(a);
  const Sum sum = look_up<kEx2Weights>(kEx2Table, fraction_position(fixed));
  const int32_t ordinary = pack_or_flush(fixed >> 23, sum.high >> 6);
  const int32_t out_of_range = (a & kSign) != 0 ? 0 : kInfinity;
  const int32_t number = exponent_of(a) >= 7 ? out_of_range : ordinary;
  return magnitude_of(a) > kInfinity ? kNan : number;
}

// The exponent joins the sum in fixed point, so near 1 the error is absolute, not relative.
constexpr uint32_t lg2(uint32_t a) {
  const Sum sum = look_up<kLg2Weights>(kLg2Table, fraction_position(a));
  const int32_t high = exponent_of(a) * 0x1'0000 + static_cast<int32_t>(sum.high >> 13);
  const auto low = static_cast<int32_t>(sum.high << 7 | sum.low >> 2);
  const int32_t negative = high >> 31;
  const uint32_t ordinary = (negative & kSign) | truncate<36>(high ^ negative, (low ^ negative) & 0xf'ffff);
  return on_positive_axis(a, kSign | kInfinity, a == kOne ? 0 : ordinary, kInfinity);
}

constexpr uint32_t sin_of_turns(uint32_t turns) {
  return (turns << 7 & kSign) |
         truncate<kSinWeights.scale>(look_up<kSinWeights>(kSinTable, sin_position(turns)));
}

constexpr uint32_t sin(uint32_t a) {
  const uint32_t number = (a & kSign) ^ sin_of_turns(turns_of(a));
  return magnitude_of(a) >= kInfinity ? kNan : number;
}

constexpr uint32_t cos(uint32_t a) {
  const uint32_t number = sin_of_turns(turns_of(a) + (1U << 23));
  return magnitude_of(a) >= kInfinity ? kNan : number;
}

constexpr uint32_t tanh(uint32_t a) {
  const Position position = tanh_position(a);
  const Sum sum = interpolate<kTanhWeights>(kTanhTable[position.segment], position.offset);
  const uint32_t ordinary = truncate<kTanhWeights.scale>(sum);
  uint32_t result = (a & kSign) | (exponent_of(a) >= 3 ? kOne : ordinary);
  result = exponent_of(a) < -8 ? a : result;
  return magnitude_of(a) > kInfinity ? kNan : result;
}

}  // namespace ptxemu::numerics::sfu
