// The heart of the special-function unit: a quadratic for each segment of a function's reduced range.
//
// The design is Oberman and Siu's (2005); the widths and biases were measured on an H100. Everything
// here is branch-free and 32 bits wide, so that a loop over lanes vectorises.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>

namespace ptxemu::numerics::sfu {

// Where a reduced argument lies. The offset has 17 bits.
struct Position {
  uint32_t segment;
  uint32_t offset;
};

// A function's value is S · 2^-scale, with
// S = c0 · 2^c0_shift + bias + c1 · offset + c2 · 2^c2_shift · square(offset).
struct Weights {
  int scale;
  int c0_shift;
  int bias;
  int c2_shift;
};

inline constexpr Weights kRcpWeights{40, 14, 0xfce, 1};
inline constexpr Weights kRsqrtWeights{40, 14, 0x3fff, 2};
inline constexpr Weights kSqrtWeights{40, 15, 0x7fff, 1};
inline constexpr Weights kEx2Weights{38, 13, 0x17e2, 0};
inline constexpr Weights kLg2Weights{38, 12, 0x345, 1};
inline constexpr Weights kSinWeights{37, 11, 0, 0};
inline constexpr Weights kTanhWeights{39, 14, 0, 1};

struct Segment {
  int32_t c0;
  int32_t c1;
  int32_t c2;
};

// A segment in two words, since a lane pays for each word that it reads. All but tanh's fit.
class PackedSegment {
 public:
  consteval PackedSegment(int32_t c0, int32_t c1, int32_t c2) : c0_(c0), c1_c2_(c1 * 4096 + (c2 & 0xfff)) {
    if (c2 != unpacked().c2) std::abort();
  }

  constexpr Segment unpacked() const { return {c0_, c1_c2_ >> 12, c1_c2_ << 20 >> 20}; }

 private:
  int32_t c0_;
  int32_t c1_c2_;
};

// About offset² / 2^19: the squarer never forms the partial products below 2^18.
constexpr uint32_t square(uint32_t offset) {
  const uint32_t high = offset >> 9;
  const uint32_t low = offset & 0x1ff;
  const auto cross_term = [&](int bit) { return (low >> (9 - bit)) & -(high >> bit & 1); };
  return (high * high >> 1) + cross_term(1) + cross_term(2) + cross_term(3) + cross_term(4) + cross_term(5) +
         cross_term(6) + cross_term(7);
}

// S has up to 41 bits: S = high · 2^9 + low.
struct Sum {
  uint32_t high;
  uint32_t low;
};

template <Weights kWeights>
constexpr Sum interpolate(const Segment& segment, uint32_t offset) {
  const int32_t quadratic = segment.c2 * static_cast<int32_t>(square(offset));
  const int32_t fine = kWeights.bias + segment.c1 * static_cast<int32_t>(offset & 0x1ff) +
                       ((quadratic & 0x1ff) << kWeights.c2_shift);
  const int32_t coarse =
      segment.c1 * static_cast<int32_t>(offset >> 9) + (quadratic >> 9 << kWeights.c2_shift) + (fine >> 9);
  return {(static_cast<uint32_t>(segment.c0) << (kWeights.c0_shift - 9)) + coarse,
          static_cast<uint32_t>(fine) & 0x1ff};
}

// The range reductions. `a` is an f32.

constexpr int32_t exponent_of(uint32_t a) { return static_cast<int32_t>(a >> 23 & 0xff) - 127; }
constexpr uint32_t significand_of(uint32_t a) { return (a & 0x7f'ffff) | 0x80'0000; }

// A count for shifting a value below 2^31: 31 places already lose every bit of it.
constexpr int32_t shift_count(int32_t places) { return std::min(std::max(places, 0), 31); }

// 64 segments over the 23 low bits.
constexpr Position fraction_position(uint32_t fraction) { return {fraction >> 17 & 63, fraction & 0x1'ffff}; }

// 128 segments over [1, 2).
constexpr Position rcp_position(uint32_t a) { return {a >> 16 & 127, a << 1 & 0x1'ffff}; }

// 64 segments over [1, 2), then 64 over [2, 4).
constexpr Position root_position(uint32_t a) { return {(a >> 17 & 127) ^ 64, a & 0x1'ffff}; }

// `a` in units of 2^-23, for |a| < 128. Negation has no carry, except into a whole number.
constexpr int32_t ex2_fixed_point(uint32_t a) {
  const auto fixed = static_cast<int32_t>(significand_of(a) << 7 >> shift_count(7 - exponent_of(a)));
  const int32_t negated = (fixed & 0x7f'ffff) == 0 ? -fixed : ~fixed;
  return static_cast<int32_t>(a) < 0 ? negated : fixed;
}

// |a| / 2π in units of 2^-25 of a turn. Only the low 25 bits matter.
constexpr uint32_t turns_of(uint32_t a) {
  // An f32 multiply by 0f3e22f983 that rounds toward zero, in halves of 12 bits.
  constexpr uint32_t kHigh = 0xa2f;
  constexpr uint32_t kLow = 0x983;
  const uint32_t high = significand_of(a) >> 12;
  const uint32_t low = a & 0xfff;
  const uint32_t wide = 2 * kHigh * high + ((kLow * high + kHigh * low + (kLow * low >> 12)) >> 11);
  const uint32_t product = wide & ~(wide >> 24);
  const int32_t shift = exponent_of(a) - 1;
  return product << shift_count(shift) >> shift_count(-shift);
}

// 64 segments over a quarter turn, read backwards in every other quarter.
constexpr Position sin_position(uint32_t turns) { return fraction_position(turns ^ -(turns >> 23 & 1)); }

// Each binade from 2^-8 up to 8 has its own number of segments: more where tanh bends more.
// An entry is the binade's first segment, and the fraction bits that index from there.
constexpr uint32_t tanh_binade(uint32_t first_segment, uint32_t index_bits) {
  return first_segment << 8 | index_bits;
}
inline constexpr std::array<uint32_t, 11> kTanhBinades = {
    tanh_binade(0, 0),  tanh_binade(1, 0),  tanh_binade(2, 0),  tanh_binade(3, 1),
    tanh_binade(5, 1),  tanh_binade(7, 2),  tanh_binade(11, 2), tanh_binade(15, 2),
    tanh_binade(19, 3), tanh_binade(27, 4), tanh_binade(43, 3)};

constexpr Position tanh_position(uint32_t a) {
  const uint32_t binade = kTanhBinades[std::min<uint32_t>(exponent_of(a) + 8, 10)];
  const uint32_t scaled = (a & 0x7f'ffff) << (binade & 0xff);
  return {(binade >> 8) + (scaled >> 23), scaled >> 6 & 0x1'ffff};
}

}  // namespace ptxemu::numerics::sfu
