// How cuRAND turns random bits into floats. Uniform ones are its own to the bit.
#pragma once

#include <array>
#include <boost/math/special_functions/erf.hpp>
#include <cmath>
#include <cstdint>
#include <numbers>

#include "numerics/random.h"
#include "runtime/libraries/rand/engines.h"

namespace ptxemu::libraries {

using numerics::box_muller;
using numerics::uniform_double;
using numerics::uniform_float;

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
