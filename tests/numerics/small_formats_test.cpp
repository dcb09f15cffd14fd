// fp8 and tf32, which APFloat lacks, against their definitions.
#include <gtest/gtest.h>

#include <cmath>

#include "numerics/convert.h"
#include "numerics/host_half.h"

namespace ptxemu::numerics {
namespace {

TEST(SmallFormats, WidenToTheirPublishedLimits) {
  EXPECT_EQ(to_double(kE4m3, 0x7e), 448.0);
  EXPECT_EQ(to_double(kE4m3, 0x78), 256.0);
  EXPECT_EQ(to_double(kE4m3, 0x81), -0x1p-9);
  EXPECT_TRUE(std::isnan(to_double(kE4m3, 0xff)));
  EXPECT_EQ(to_double(kE5m2, 0x7b), 57344.0);
  EXPECT_EQ(to_double(kE5m2, 0x01), 0x1p-16);
  EXPECT_EQ(to_double(kE5m2, 0xfc), -INFINITY);
  EXPECT_EQ(to_double(kTf32, 0x3f80'2000 >> 13), 1 + 0x1p-10);
}

// The closest finite number by exhaustive search, and the even one of two.
uint64_t nearest(Format format, double magnitude) {
  uint64_t best = 0;
  for (uint64_t candidate = 1; candidate <= format.max_finite(); ++candidate) {
    const double gain =
        std::abs(to_double(format, best) - magnitude) - std::abs(to_double(format, candidate) - magnitude);
    if (gain > 0 || (gain == 0 && candidate % 2 == 0)) best = candidate;
  }
  return best;
}

TEST(SmallFormats, EveryHalfNarrowsToTheNearestFp8) {
  for (const Format format : {kE4m3, kE5m2}) {
    for (uint64_t half = 0; half <= kF16.max_finite(); ++half) {
      ASSERT_EQ(saturate_finite(format, convert(format, kF16, half)), nearest(format, to_double(kF16, half)))
          << std::hex << half;
    }
  }
}

TEST(SmallFormats, TheHostRoundsSinglesAlike) {
  for (uint32_t top = 0; top < 1 << 16; ++top) {
    for (const uint32_t single : {top << 16, top << 16 | 1, top << 16 | 0xffff}) {
      ASSERT_EQ(host::f32_to_quarter<kE4m3>(single), saturate_finite(kE4m3, convert(kE4m3, kF32, single)))
          << std::hex << single;
      ASSERT_EQ(host::f32_to_quarter<kE5m2>(single), saturate_finite(kE5m2, convert(kE5m2, kF32, single)))
          << std::hex << single;
    }
  }
}

}  // namespace
}  // namespace ptxemu::numerics
