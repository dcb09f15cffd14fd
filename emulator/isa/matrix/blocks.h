// numerics::sum_products for 128 elements at once, on the host's floating-point unit.
//
// A vector is a column of 16 rows. Each term multiplies a column of A by one element of B, so B may lie in
// any order. A float holds a product exactly, and converting it to an integer cuts it as the tensor core
// does.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "numerics/host_half.h"
#include "numerics/tensor.h"

namespace ptxemu::isa::blocks {

using numerics::host::bits;
using numerics::host::value;

constexpr unsigned kRows = 16;
constexpr unsigned kColumns = 8;
constexpr unsigned kElements = kRows * kColumns;
constexpr unsigned kMostTerms = 64;

template <class T>
struct alignas(64) Tile : std::array<T, kElements> {};  // column by column

// A zero has no say in the largest exponent, whatever it is multiplied by. A NaN or infinity has the last.
constexpr int16_t kZeroExponent = -1000;
constexpr int16_t kNonFiniteExponent = 2000;

inline int16_t exponent_of(uint32_t a, int min_exponent) {
  const auto magnitude = static_cast<int32_t>(a & 0x7fff'ffff);
  const int32_t finite = std::max((magnitude >> 23) - 127, min_exponent);
  const int32_t nonzero = magnitude >= 0x7f80'0000 ? kNonFiniteExponent : finite;
  return static_cast<int16_t>(magnitude == 0 ? kZeroExponent : nonzero);
}

// Elements as f32, beside their exponents.
template <size_t kCount>
struct Factors {
  alignas(64) std::array<uint32_t, kCount> values;
  alignas(64) std::array<int16_t, kCount> exponents;
};
using Strip = Factors<kRows * kMostTerms>;  // of A, term by term

// The elements of B that a tile needs. If A is sparse, each row has its own.
template <bool kSparse>
struct Partners {
  static constexpr unsigned kPerTerm = kSparse ? kRows : 1;

  const uint32_t* values;
  const int16_t* exponents;
  const uint16_t* columns;
  const uint16_t* terms;

  unsigned at(unsigned column, unsigned term, unsigned row) const {
    return columns[column] + terms[term * kPerTerm + row % kPerTerm];
  }
};

// NOLINTBEGIN(readability-redundant-typename): Clang 14 needs them

// The two inner loops keep their sums in registers, which compilers manage only with explicit vectors.
template <class T, unsigned kCount>
struct VectorOf {
  using Type [[gnu::vector_size(kCount * sizeof(T)), gnu::may_alias]] = T;
};

// Calls `add(sum, part, a, b)` for each term, and each vector of a tile. `sums` holds where they start.
template <unsigned kBytes, class Factor, class Sum, bool kSparse, class Stored, class Add>
void accumulate(Sum* sums, const Stored* a, const Stored* b, const Partners<kSparse>& partners,
                unsigned first, unsigned last, Add add) {
  constexpr unsigned kWidth = std::min<unsigned>(kBytes / sizeof(Sum), kRows);
  constexpr unsigned kParts = kRows / kWidth;
  constexpr unsigned kTogether = kSparse ? 1 : std::min(4 / kParts, 4U);  // columns
  using Sums = typename VectorOf<Sum, kWidth>::Type;
  using Column = typename VectorOf<Factor, kWidth>::Type;

  for (unsigned column = 0; column < kColumns; column += kTogether) {
    Sums* stored = reinterpret_cast<Sums*>(sums) + column * kParts;
    Sums held[kTogether * kParts];
    for (unsigned i = 0; i < kTogether * kParts; ++i) held[i] = stored[i];
    for (unsigned term = first; term < last; ++term) {
      const Column* from_a = reinterpret_cast<const Column*>(a) + term * kParts;
#pragma GCC unroll 4
      for (unsigned i = 0; i < kTogether * kParts; ++i) {
        const auto from_b = [&](unsigned row) {
          return std::bit_cast<Factor>(b[partners.at(column + i / kParts, term, row)]);
        };
        if constexpr (kSparse) {
          Column gathered{};
#pragma GCC unroll 16
          for (unsigned row = 0; row < kWidth; ++row) gathered[row] = from_b(i * kWidth + row);
          add(held[i], column * kParts + i, from_a[i], gathered);
        } else {
          add(held[i], column * kParts + i, from_a[i % kParts], from_b(0));
        }
      }
    }
    for (unsigned i = 0; i < kTogether * kParts; ++i) stored[i] = held[i];
  }
}

// For each element, the greatest magnitude among its sum so far and its factors, as bits. A NaN's is above
// all.
template <unsigned kBytes, bool kSparse>
Tile<int32_t> largest_parts(const Tile<uint32_t>& sums, const Strip& a, const Partners<kSparse>& b,
                            unsigned first, unsigned last) {
  Tile<int32_t> largest;
  for (unsigned i = 0; i < kElements; ++i) largest[i] = static_cast<int32_t>(sums[i] & INT32_MAX);
  accumulate<kBytes, int32_t>(largest.data(), a.values.data(), b.values, b, first, last,
                              [](auto& most, unsigned, const auto& x, const auto& y) {
                                most = most > (x & INT32_MAX) ? most : x & INT32_MAX;
                                most = most > (y & INT32_MAX) ? most : y & INT32_MAX;
                              });
  return largest;
}

// Rounds to nearest even as f16 does, by adding a number whose last place is the result's.
inline float round_as_half(float size) {
  const float rounder = value(std::max(bits(size) & 0x7f80'0000, bits(0x1p-14F)) + (13U << 23));
  const float rounded = (size + rounder) - rounder;
  return size < 65520.0F ? rounded : HUGE_VALF;
}

// What `add_block` gives one element of a tile.
template <bool kSparse>
uint32_t exact_sum(unsigned element, uint32_t c, const Strip& a, const Partners<kSparse>& b, unsigned first,
                   unsigned last, const numerics::TensorMode& mode) {
  std::array<uint32_t, kMostTerms> from_a;
  std::array<uint32_t, kMostTerms> from_b;
  for (unsigned term = first; term < last; ++term) {
    from_a[term - first] = a.values[term * kRows + element % kRows];
    from_b[term - first] = b.values[b.at(element / kRows, term, element % kRows)];
  }
  return numerics::sum_products({from_a.data(), last - first}, {from_b.data(), last - first}, c, mode);
}

// Adds the terms [first, last) to `sums`. `kBytes` is the size of the host's vectors.
template <unsigned kBytes, bool kSparse>
void add_block(Tile<uint32_t>& sums, const Strip& a, const Partners<kSparse>& b, unsigned first,
               unsigned last, const numerics::TensorMode& mode) {
  // Between these, neither a scale nor a result leaves the normal numbers.
  constexpr int32_t kLowest = -100;
  constexpr int32_t kHighest = 120;
  constexpr unsigned kWidth = kBytes / sizeof(float);
  const int32_t kept_bits = mode.kept_bits;

  // Tiles are copied and cleared inside other loops: by itself, each would be a slow string instruction.
  Tile<uint32_t> before;
  Tile<int16_t> tops;
  const int min_exponent = mode.sum.min_exponent();
  const int32_t lowest = std::max(kLowest, mode.least_exponent);
  for (unsigned i = 0; i < kElements; ++i) {
    before[i] = sums[i];
    tops[i] = exponent_of(sums[i], min_exponent);
  }
  accumulate<kBytes, int16_t>(tops.data(), a.exponents.data(), b.exponents, b, first, last,
                              [](auto& top, unsigned, const auto& x, const auto& y) {
                                const auto exponent = x + y;
                                top = top > exponent ? top : exponent;
                              });

  Tile<float> scales;
  Tile<uint32_t> units;
  for (unsigned i = 0; i < kElements; ++i) {
    const int32_t top = std::min(std::max<int32_t>(tops[i], lowest), kHighest);
    scales[i] = value(static_cast<uint32_t>(127 + kept_bits - top) << 23);
    units[i] = 0;
  }
  const auto add_units = [&](auto& total, unsigned part, const auto& x, const auto& y) {
    const auto scaled =
        x * y * reinterpret_cast<const typename VectorOf<float, kWidth>::Type*>(&scales)[part];
    const auto cut = __builtin_convertvector(scaled, typename VectorOf<int32_t, kWidth>::Type);
    total += __builtin_convertvector(cut, typename VectorOf<uint32_t, kWidth>::Type);
  };
  const unsigned middle = kept_bits > 23 ? std::min(last, first + 16) : last;
  accumulate<kBytes, float>(units.data(), a.values.data(), b.values, b, first, middle, add_units);
  if (middle != last) [[unlikely]] {
    Tile<uint32_t> rest{};
    accumulate<kBytes, float>(rest.data(), a.values.data(), b.values, b, middle, last, add_units);
    for (unsigned i = 0; i < kElements; ++i) {
      const uint32_t total = units[i] + rest[i];
      const bool overflows = static_cast<int32_t>((total ^ units[i]) & (total ^ rest[i])) < 0;
      tops[i] = overflows ? kNonFiniteExponent : tops[i];  // which leaves it to the slow way
      units[i] = total;
    }
  }

  // Sixteen products fit in 32 bits, but with the accumulator they may not.
  Tile<uint32_t> misfits;
  uint32_t any_misfit = 0;
  const auto finish = [&](auto round) {
    for (unsigned i = 0; i < kElements; ++i) {
      const int32_t top = tops[i];
      const bool out_of_range = (top > kHighest) | ((top < kLowest) & (top > kZeroExponent / 2));
      const auto c = static_cast<uint32_t>(
          static_cast<int32_t>(value(before[i] & (uint32_t{out_of_range} - 1)) * scales[i]));
      const uint32_t total = units[i] + c;
      const uint32_t magnitude = static_cast<int32_t>(total) < 0 ? 0 - total : total;
      misfits[i] = (((total ^ c) & (total ^ units[i])) | magnitude) >> 31 | uint32_t{out_of_range};
      any_misfit |= misfits[i];
      // Without its 25th bit, a number converts as if it were cut to 24.
      const auto cut = static_cast<float>(static_cast<int32_t>(magnitude & ~(magnitude >> 24)));
      const uint32_t size = bits(round(cut, magnitude, value(0x7f00'0000 - bits(scales[i]))));
      sums[i] = size == 0 ? 0 : size | (total & 0x8000'0000);
    }
  };
  if (mode.sum == numerics::kF16) {
    finish([](float cut, uint32_t magnitude, float unit) {
      const bool inexact = static_cast<int32_t>(cut) != static_cast<int32_t>(magnitude);
      return round_as_half(value(bits(cut) | uint32_t{inexact}) * unit);
    });
  } else {
    const uint32_t mask = ~0U << std::max(23 - kept_bits, 0);
    finish([mask](float cut, uint32_t, float unit) { return value(bits(cut) & mask) * unit; });
  }
  if (any_misfit == 0) [[likely]]
    return;

  const Tile<int32_t> largest = largest_parts<kBytes>(before, a, b, first, last);
  for (unsigned i = 0; i < kElements; ++i) {
    const bool is_nan = largest[i] > static_cast<int32_t>(numerics::kF32.infinity());
    sums[i] = is_nan ? numerics::kF32.canonical_nan() : sums[i];
    misfits[i] = is_nan ? 0 : misfits[i];
  }
  for (unsigned i = 0; i < kElements; ++i) {
    if (misfits[i] != 0) sums[i] = exact_sum(i, before[i], a, b, first, last, mode);
  }
}

// NOLINTEND(readability-redundant-typename)

// Adds products of small integers, whose sum a float holds exactly.
template <unsigned kBytes, bool kSparse>
void add_integers(Tile<uint32_t>& sums, const Strip& a, const Partners<kSparse>& b, unsigned terms,
                  bool saturates) {
  Tile<float> totals{};
  accumulate<kBytes, float>(totals.data(), a.values.data(), b.values, b, 0, terms,
                            [](auto& total, unsigned, const auto& x, const auto& y) { total += x * y; });
  for (unsigned i = 0; i < kElements; ++i) {
    const auto total = static_cast<uint32_t>(static_cast<int32_t>(totals[i]));
    const uint32_t sum = sums[i] + total;
    const bool overflows = static_cast<int32_t>((sum ^ total) & (sum ^ sums[i])) < 0;
    sums[i] = (saturates & overflows) ? 0x7fff'ffff + (total >> 31) : sum;
  }
}

// Each term is a word of 32 single bits.
template <bool kSparse>
void add_counts(Tile<uint32_t>& sums, const Strip& a, const Partners<kSparse>& b, unsigned terms,
                bool by_and) {
  for (unsigned i = 0; i < kElements; ++i) {
    for (unsigned term = 0; term < terms; ++term) {
      const uint32_t x = a.values[term * kRows + i % kRows];
      const uint32_t y = b.values[b.at(i / kRows, term, i % kRows)];
      sums[i] += std::popcount(by_and ? x & y : x ^ y);
    }
  }
}

}  // namespace ptxemu::isa::blocks
