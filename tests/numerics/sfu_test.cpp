// The special-function unit against an H100, over whole runs of 2^24 inputs.
#include "numerics/sfu.h"

#include <gtest/gtest.h>
#include <xmmintrin.h>

#include <vector>

#include "tools/fit_sfu/fit.h"

namespace ptxemu::numerics {
namespace {

struct Sweep {
  const char* name;
  uint32_t (*function)(uint32_t);
  uint32_t first;
  uint64_t hash;
};

// For each function: runs that reach every segment, and ones where its range or its domain ends.
constexpr Sweep kSweeps[] = {
    {"rcp", sfu::rcp, 0x00000000, 0x1ab49541236e0133},
    {"rcp", sfu::rcp, 0x3f000000, 0xd5e790fe1ddc0266},
    {"rcp", sfu::rcp, 0xfe000000, 0x19d57bbcfaee0133},
    {"rsqrt", sfu::rsqrt, 0x00000000, 0x953a620beb3038f3},
    {"rsqrt", sfu::rsqrt, 0x3f000000, 0x43be7d49b7d96a8d},
    {"rsqrt", sfu::rsqrt, 0x7f000000, 0xd6301b3e91a9319b},
    {"sqrt", sfu::sqrt, 0x3f000000, 0x48844c3dea61ee53},
    {"sqrt", sfu::sqrt, 0x7f000000, 0x78b2ac55f6346594},
    {"sqrt", sfu::sqrt, 0x80000000, 0x93c000006c000000},
    {"ex2", sfu::ex2, 0x33000000, 0xca6c000000000000},
    {"ex2", sfu::ex2, 0x3f000000, 0xa69406c653a5a412},
    {"ex2", sfu::ex2, 0xc2000000, 0x97424e499e79751c},
    {"lg2", sfu::lg2, 0x00000000, 0xec0db2a87b87dca6},
    {"lg2", sfu::lg2, 0x3f000000, 0xd2eb546967e3a5fb},
    {"lg2", sfu::lg2, 0x7f000000, 0x02b664d0f2f8235b},
    {"sin", sfu::sin, 0x34000000, 0x69fb449838cf2000},
    {"sin", sfu::sin, 0x40000000, 0x3b391c5e704ddc77},
    {"sin", sfu::sin, 0xca000000, 0x2a656cd07f0a6b10},
    {"cos", sfu::cos, 0x3f000000, 0xd4c0d9f992d30429},
    {"cos", sfu::cos, 0x4b000000, 0xbf8ac07c7099f634},
    {"cos", sfu::cos, 0xff000000, 0xaef600006c000000},
    {"tanh", sfu::tanh, 0x3b000000, 0xb109a2bc7d8fb000},
    {"tanh", sfu::tanh, 0x3c000000, 0xa842a6502a2f9200},
    {"tanh", sfu::tanh, 0x3d000000, 0xfb174c49eb3c6b00},
    {"tanh", sfu::tanh, 0x3e000000, 0x401b13d02b465e00},
    {"tanh", sfu::tanh, 0x40000000, 0x7b1a42f365055aa0},
    {"tanh", sfu::tanh, 0xbf000000, 0x02ffdc56ca9e1b80},
};

uint64_t hash_of(const Sweep& sweep) {
  uint64_t sum = 0;
  for (uint32_t i = 0; i < 1U << 24; ++i)
    sum += uint64_t{sweep.function(sweep.first + i)} * (i * 0x9e3779b2U + 1);
  return sum;
}

TEST(Sfu, MatchesAnH100) {
  for (const Sweep& sweep : kSweeps)
    EXPECT_EQ(hash_of(sweep), sweep.hash) << sweep.name << " from " << std::hex << sweep.first;
}

TEST(Sfu, IgnoresTheHostsFloatingPointState) {
  constexpr unsigned kDenormalsAreZero = 0x40;
  const unsigned state = _mm_getcsr();
  for (const Sweep& sweep : kSweeps) {
    if (sweep.first != 0x3f00'0000) continue;
    _mm_setcsr(state | _MM_ROUND_UP | _MM_FLUSH_ZERO_ON | kDenormalsAreZero);
    const volatile uint64_t hash = hash_of(sweep);
    _mm_setcsr(state);
    EXPECT_EQ(hash, sweep.hash) << sweep.name;
  }
}

TEST(Sfu, SquarerDropsTheLowPartialProducts) {
  for (uint32_t x = 0; x < 1U << 17; ++x) {
    uint64_t kept = 0;
    for (int i = 0; i < 17; ++i) {
      for (int j = 18 - i; j < 17; ++j) kept += uint64_t{x >> i & x >> j & 1} << (i + j);
    }
    ASSERT_EQ(sfu::square(x), kept >> 19) << x;
  }
}

// What a recording of one segment of rcp on [1, 2) tells the fitter.
std::vector<fit_sfu::Sample> samples_of_rcp(uint32_t segment) {
  std::vector<fit_sfu::Sample> samples;
  for (uint32_t i = 0; i < 1U << 16; ++i) {
    const uint32_t input = 0x3f80'0000 | segment << 16 | i;
    samples.push_back(
        {int64_t{sfu::significand_of(sfu::rcp(input))} << 16, 1U << 16, sfu::rcp_position(input).offset});
  }
  return samples;
}

TEST(FitSfu, RecoversASegmentFromItsResults) {
  const sfu::Segment segment = sfu::kRcpTable[77].unpacked();
  const std::vector<fit_sfu::Coefficients> expected = {{segment.c0, segment.c1, segment.c2}};
  EXPECT_EQ(fit_sfu::fit(samples_of_rcp(77), sfu::kRcpWeights), expected);
}

TEST(FitSfu, FindsNothingIfOneResultIsWrongOrThereAreNone) {
  std::vector<fit_sfu::Sample> samples = samples_of_rcp(77);
  samples[1234].lowest += 2 << 16;
  EXPECT_TRUE(fit_sfu::fit(samples, sfu::kRcpWeights).empty());
  EXPECT_TRUE(fit_sfu::fit({}, sfu::kRcpWeights).empty());
}

}  // namespace
}  // namespace ptxemu::numerics
