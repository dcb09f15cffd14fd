// Seeded operands that aim at the places where arithmetic goes wrong.
#pragma once

#include <algorithm>
#include <array>
#include <random>

#include "numerics/format.h"

namespace ptxemu::numerics {

class RandomFloats {
 public:
  RandomFloats(Format format, uint64_t seed) : format_(format), random_(seed) {}

  uint64_t any() {
    const int top = (1 << format_.exponent_bits) - 1;
    const int bias = format_.bias();
    // Zeros and subnormals, infinities and NaNs, ordinary numbers, the limits of integers, factors of
    // a tiny or huge product, and the limits of f16 and f32.
    const std::array centres = {0,         0,          top,        bias,        bias,      bias + 24,
                                bias + 31, bias + 63,  bias / 2,   top * 3 / 4, bias - 24, bias - 14,
                                bias + 15, bias - 126, bias + 127, below(top)};
    return with_exponent(std::clamp(centres[below(centres.size())] + below(5) - 2, 0, top));
  }

  // Often close to `other` in size, so that sums cancel and low bits decide a tie.
  uint64_t near(uint64_t other) {
    const int exponent = static_cast<int>(format_.magnitude(other) >> format_.fraction_bits);
    const int reach = format_.fraction_bits + 3;
    switch (below(4)) {
      case 0: return format_.sign(below(2) == 0) | format_.magnitude(other + below(5) - 2);
      case 1: return with_exponent(std::clamp(exponent + below(2 * reach) - reach, 0, 2 * format_.bias()));
      default: return any();
    }
  }

  // Of any width, with runs of equal bits.
  uint64_t integer() {
    const uint64_t magnitude = pattern(64) >> below(64);
    return below(2) == 0 ? magnitude : -magnitude;
  }

 private:
  int below(size_t limit) { return static_cast<int>(random_() % limit); }

  uint64_t pattern(int width) {
    const uint64_t run = (~uint64_t{0} << below(width)) ^ (below(2) == 0 ? ~uint64_t{0} << below(width) : 0);
    const std::array<uint64_t, 8> patterns = {0,   ~uint64_t{0}, random_() % 4, ~(random_() % 4),
                                              run, ~run,         random_(),     random_() & run};
    return patterns[below(patterns.size())] & ~uint64_t{0} >> (64 - width);
  }

  uint64_t with_exponent(int biased) {
    const uint64_t fraction = pattern(format_.fraction_bits);
    return format_.sign(below(2) == 0) | biased * format_.min_normal() | fraction;
  }

  Format format_;
  std::mt19937_64 random_;
};

}  // namespace ptxemu::numerics
