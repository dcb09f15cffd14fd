// From elements of any type to the sums of a tile: what mma, wgmma and tcgen05.mma share.
#pragma once

#include <utility>

#include "emulator/common/float_format.h"
#include "emulator/ir/matrix.h"
#include "emulator/isa/matrix/blocks.h"
#include "numerics/convert.h"

namespace ptxemu::isa::blocks {

// Makes an f32 of the element at `bit` in each word.
inline void widen(ptx::Type type, const uint32_t* __restrict words, unsigned count, unsigned bit,
                  uint32_t* __restrict wide) {
  using enum ptx::Type;
  using numerics::kF16;
  using numerics::host::widen_half;
  const auto each = [&](auto convert) {
    for (unsigned i = 0; i < count / kWarpSize * kWarpSize; ++i) wide[i] = convert(words[i] >> bit);
  };
  const auto integers = [&](unsigned width, bool is_signed) {
    const uint32_t mask = (1U << width) - 1;
    const uint32_t sign = is_signed ? 1U << (width - 1) : 0;
    each([&](uint32_t x) {
      return bits(static_cast<float>(static_cast<int32_t>(((x & mask) ^ sign) - sign)));
    });
  };
  // Put in the place of an f16, a number differs only by the bias.
  const auto tiny = [&](numerics::Format format) {
    const auto sign = static_cast<uint32_t>(format.sign_bit());
    const unsigned to_sign = kF16.width() - format.width();
    const unsigned to_fraction = kF16.fraction_bits - format.fraction_bits;
    const auto factor = static_cast<float>(1 << (kF16.bias() - format.bias()));
    each([&](uint32_t x) {
      return bits(widen_half<kF16>((x & sign) << to_sign | (x & (sign - 1)) << to_fraction) * factor);
    });
  };
  switch (type) {
    case E3m2:
    case E2m3:
    case E2m1: return tiny(FloatLayout(type).format);
    case F16: return each([](uint32_t x) { return bits(widen_half<kF16>(x)); });
    case Bf16: return each([](uint32_t x) { return x << 16; });
    case Tf32: return each([](uint32_t x) { return x & 0xffff'e000; });
    case E5m2: return each([](uint32_t x) { return bits(widen_half<kF16>(x << 8)); });
    case E4m3:
      return each([](uint32_t x) {
        const uint32_t number = bits(widen_half<kF16>((x & 0x80) << 8 | (x & 0x7f) << 7) * 256);
        return numerics::host::blend((x & 0x7f) == 0x7f, 0x7fff'ffffU, number);
      });
    case S8:
    case U8:
    case S4:
    case U4: return integers(ptx::bits_of(type), ptx::is_signed(type));
    default: return each([](uint32_t x) { return x; });
  }
}

template <size_t kCount>
void find_exponents(Factors<kCount>& factors, unsigned count, int min_exponent) {
  for (unsigned i = 0; i < count / kWarpSize * kWarpSize; ++i)
    factors.exponents[i] = exponent_of(factors.values[i], min_exponent);
}

constexpr unsigned kMostScales = 4;  // of a row of A, or a column of B
constexpr unsigned kGroupTerms = 16;

// How a product's terms are added up.
struct Recipe {
  Recipe() = default;
  Recipe(matrix::Summation how, const TensorCores& cores, ptx::Type a, ptx::Type b, bool sums_halves)
      : summation(how) {
    using enum matrix::Summation;
    if (!ptx::is_float(a)) return;
    const auto min_exponent = [&](ptx::Type type) {
      return (how == BlocksThenC ? numerics::kF16 : FloatLayout(type).format).min_exponent();
    };
    mode = {min_exponent(a), min_exponent(b), sums_halves ? numerics::kF16 : numerics::kF32,
            how == NarrowBlocks ? cores.fp8_kept_bits : cores.kept_bits,
            sums_halves ? cores.least_f16_exponent : cores.least_exponent};
  }

  matrix::Summation summation = matrix::Summation::Blocks;
  numerics::TensorMode mode;
  unsigned terms = 0;
  unsigned block_terms = 0;
  ptx::Type scale_type = ptx::Type::None;
  unsigned scales = 0;
  std::array<uint8_t, kMostTerms> groups{};  // of Summation::Groups: each term's
};

// The scales of a tile, as they are stored.
struct Scales {
  std::array<std::array<uint8_t, kRows>, kMostScales> a;
  std::array<std::array<uint8_t, kColumns>, kMostScales> b;
};

inline uint32_t widen_scale(ptx::Type type, uint8_t scale) {
  // A ue4m3 has a place for a sign, and ignores it.
  const uint8_t magnitude = type == ptx::Type::Ue4m3 ? scale & 0x7f : scale;
  return numerics::convert(numerics::kF32, FloatLayout(type).format, magnitude);
}

// One power of two scales all the products of an element. To scale C the other way is the same, in range.
template <unsigned kBytes, bool kSparse>
void add_scaled_block(Tile<uint32_t>& sums, const Strip& a, const Partners<kSparse>& b, const Recipe& recipe,
                      const Scales& scales) {
  static constexpr int kReach = 40;
  constexpr uint8_t kNan = 0xff;
  const auto exponent_at = [&](unsigned i) {
    return scales.a[0][i % kRows] + scales.b[0][i / kRows] - 2 * 127;
  };
  const auto power = [](int exponent) {
    return value(static_cast<uint32_t>(127 + std::clamp(exponent, -kReach, kReach)) << 23);
  };
  const Tile<uint32_t> c = sums;
  for (unsigned i = 0; i < kElements; ++i) sums[i] = bits(value(c[i]) * power(-exponent_at(i)));
  add_block<kBytes>(sums, a, b, 0, recipe.terms, recipe.mode);
  for (unsigned i = 0; i < kElements; ++i) {
    numerics::TensorMode mode = recipe.mode;
    mode.scale = exponent_at(i);
    const int of_c = exponent_of(c[i], -126);
    if (scales.a[0][i % kRows] == kNan || scales.b[0][i / kRows] == kNan) {
      sums[i] = numerics::kF32.canonical_nan();
    } else if (std::abs(mode.scale) <= kReach && (of_c == kZeroExponent || std::abs(of_c) <= kReach)) {
      sums[i] = numerics::host::result(value(sums[i]) * power(mode.scale));
    } else {
      sums[i] = exact_sum(i, c[i], a, b, 0, recipe.terms, mode);
    }
  }
}

template <unsigned kBytes, bool kSparse>
void add_groups(Tile<uint32_t>& sums, const Strip& a, const Partners<kSparse>& b, const Recipe& recipe,
                const Scales& scales) {
  constexpr unsigned kGroups = kMostTerms / kGroupTerms;
  std::array<Tile<float>, kGroups> totals{};
  for (unsigned term = 0; term < recipe.terms; ++term) {
    accumulate<kBytes, float>(totals[recipe.groups[term]].data(), a.values.data(), b.values, b, term,
                              term + 1,
                              [](auto& total, unsigned, const auto& x, const auto& y) { total += x * y; });
  }
  std::array<std::array<uint32_t, kRows>, kGroups> of_a;
  std::array<std::array<uint32_t, kColumns>, kGroups> of_b;
  const auto wide = [&](uint8_t scale) { return widen_scale(recipe.scale_type, scale); };
  for (unsigned group = 0; group < kGroups; ++group) {
    std::ranges::transform(scales.a[group * recipe.scales / kGroups], of_a[group].begin(), wide);
    std::ranges::transform(scales.b[group * recipe.scales / kGroups], of_b[group].begin(), wide);
  }
  const numerics::Format format = FloatLayout(recipe.scale_type).format;
  for (unsigned i = 0; i < kElements; ++i) {
    std::array<numerics::ScaledGroup, kGroups> groups;
    for (unsigned group = 0; group < kGroups; ++group)
      groups[group] = {totals[group][i], of_a[group][i % kRows], of_b[group][i / kRows]};
    sums[i] = numerics::sum_groups(groups, sums[i], format);
  }
}

// `scales` is read only if the recipe has some.
template <unsigned kBytes, bool kSparse>
void add_terms(Tile<uint32_t>& sums, const Strip& a, const Partners<kSparse>& b, const Recipe& recipe,
               const Scales& scales) {
  using enum matrix::Summation;
  const matrix::Summation summation = recipe.summation;
  if (summation == CountAnd || summation == CountXor)
    return add_counts(sums, a, b, recipe.terms, summation == CountAnd);
  if (summation == Wrapping || summation == Saturating)
    return add_integers<kBytes>(sums, a, b, recipe.terms, summation == Saturating);
  if (summation == Groups) return add_groups<kBytes>(sums, a, b, recipe, scales);
  if (recipe.scales != 0) return add_scaled_block<kBytes>(sums, a, b, recipe, scales);

  Tile<uint32_t> c;
  if (summation == BlocksThenC) c = std::exchange(sums, {});
  for (unsigned first = 0; first < recipe.terms; first += recipe.block_terms)
    add_block<kBytes>(sums, a, b, first, first + recipe.block_terms, recipe.mode);
  if (summation != BlocksThenC) return;
  for (unsigned i = 0; i < kElements; ++i) sums[i] = numerics::host::result(value(sums[i]) + value(c[i]));
}

}  // namespace ptxemu::isa::blocks
