// How cuRAND turns random bits into floats. Uniform ones are its own to the bit.
#pragma once

#include <array>
#include <boost/math/special_functions/erf.hpp>
#include <cmath>
#include <cstdint>
#include <numbers>

#include "runtime/libraries/rand/engines.h"

namespace ptxemu::libraries {

// In (0, 1].
inline float uniform_float(uint32_t bits) { return static_cast<float>(bits) * 0x1p-32F + 0x1p-33F; }
inline float uniform_float(uint64_t bits) { return uniform_float(static_cast<uint32_t>(bits >> 32)); }
inline double uniform_double(uint32_t bits) { return bits * 0x1p-32 + 0x1p-32; }
inline double uniform_double(uint64_t bits) { return static_cast<double>(bits >> 11) * 0x1p-53 + 0x1p-54; }
inline double uniform_double(uint32_t low, uint32_t high) {
  return uniform_double((low ^ uint64_t{high} << 21) << 11);
}

template <class T>
std::array<T, 2> box_muller(T radial, T angular) {
  const T radius = std::sqrt(-2 * std::log(radial));
  const T angle = angular * 2 * std::numbers::pi_v<T>;
  return {radius * std::sin(angle), radius * std::cos(angle)};
}

// By the inverse of the distribution function. The upper half is mirrored, to keep its precision.
template <class T, class Word>
T inverse_normal(Word bits) {
  constexpr int kWidth = sizeof(Word) * 8;
  constexpr int kUsed = sizeof(T) == 8 && kWidth == 64 ? 53 : 32;
  const Word used = bits >> (kWidth - kUsed);
  const bool is_upper = used > Word{1} << (kUsed - 1);
  const T tail = std::ldexp(static_cast<T>(is_upper ? ~bits >> (kWidth - kUsed) : used) + T{0.5}, -kUsed);
  using InOwnType = boost::math::policies::policy<boost::math::policies::promote_double<false>>;
  return (is_upper ? 1 : -1) * std::numbers::sqrt2_v<T> * boost::math::erfc_inv(2 * tail, InOwnType());
}

// For engines that make each value from one word.
template <class Next>
void fill_from_words(Distribution distribution, bool is_wide, void* values, uint64_t count, Next next) {
  const auto fill = [&](auto convert) {
    for (uint64_t i = 0; i < count; ++i) static_cast<decltype(convert(next()))*>(values)[i] = convert(next());
  };
  if (distribution == Distribution::Bits) return fill([](auto bits) { return bits; });
  if (distribution == Distribution::Uniform && is_wide)
    return fill([](auto bits) { return uniform_double(bits); });
  if (distribution == Distribution::Uniform) return fill([](auto bits) { return uniform_float(bits); });
  if (is_wide) return fill([](auto bits) { return inverse_normal<double>(bits); });
  fill([](auto bits) { return inverse_normal<float>(bits); });
}

}  // namespace ptxemu::libraries
