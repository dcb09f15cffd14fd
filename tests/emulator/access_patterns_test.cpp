// The fast paths of loads and stores, against a model that moves one byte at a time.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "tests/emulator/kernel_runner.h"

namespace ptxemu::test {
namespace {

constexpr uint32_t kElements = 80;
constexpr uint32_t kWidest = 16;
constexpr uint32_t kIdle = 0xff;
// The buffer holds each lane's source and target index, the source elements, and then the targets.
constexpr uint32_t kSources = 2 * kWarpSize;
constexpr uint32_t kTargets = kSources + kElements * kWidest;

struct Form {
  const char* type;
  const char* registers;
  uint32_t bytes;
};

constexpr Form kForms[] = {{"s8", "%r0", 1},
                           {"u16", "%rd0", 2},
                           {"b32", "%r0", 4},
                           {"b64", "%rd0", 8},
                           {"v4.u8", "{%r0, %r1, %r2, %r3}", 4},
                           {"v2.s16", "{%r0, %r1}", 4},
                           {"v2.b32", "{%r0, %r1}", 8},
                           {"v4.b32", "{%r0, %r1, %r2, %r3}", 16},
                           {"v2.b64", "{%rd0, %rd1}", 16}};

// Each lane moves one element, by way of shared memory so that 32-bit addresses get their turn.
std::string mover(const Form& form) {
  return fmt::format(R"(.version 9.0
.target sm_90
.address_size 64
.entry test(.param .u64 data) {{
  .reg .pred %p; .reg .b32 %t, %from, %to, %s, %r<4>; .reg .b64 %data, %a, %rd<2>;
  .shared .align 16 .b8 stage[{5}];
  ld.param.u64 %data, [data];
  mov.u32 %t, %tid.x;
  mad.wide.u32 %a, %t, 2, %data;
  ld.global.u8 %from, [%a];
  ld.global.u8 %to, [%a+1];
  setp.eq.u32 %p, %from, {6};
  @%p bra done;
  mad.wide.u32 %a, %from, {2}, %data;
  ld.global.{0} {1}, [%a+{3}];
  mov.u32 %s, stage;
  mad.lo.u32 %s, %from, {2}, %s;
  st.shared.{0} [%s], {1};
  ld.shared.{0} {1}, [%s];
  mad.wide.u32 %a, %to, {2}, %data;
  st.{0} [%a+{4}], {1};
done:
  bar.sync 0;
}})",
                     form.type, form.registers, form.bytes, kSources, kTargets, kElements * kWidest, kIdle);
}

// Contiguous, uniform, either of those in quarters, or at random; and sometimes with one lane astray.
std::array<uint8_t, kWarpSize> random_indices(std::mt19937& random) {
  std::array<uint8_t, kWarpSize> indices{};
  const uint32_t run = std::array{1U, 8U, 16U, 32U}[random() % 4];
  const uint32_t stride = random() % 2;
  for (uint32_t lane = 0; lane < kWarpSize; ++lane) {
    indices[lane] = lane % run == 0 ? random() % (kElements - run + 1) : indices[lane - 1] + stride;
  }
  if (random() % 4 == 0) indices[random() % kWarpSize] = random() % kElements;
  return indices;
}

TEST(AccessPatterns, MatchAByteByByteModel) {
  std::mt19937 random(1);
  for (const Form& form : kForms) {
    for (const VectorIsa vectors : {VectorIsa::Baseline, VectorIsa::Avx2, VectorIsa::Avx512}) {
      Bench bench(mover(form), {.threads = 1, .track_unwritten = true, .vectors = vectors});
      for (int round = 0; round < 100; ++round) {
        std::vector<uint8_t> data(kTargets + kElements * form.bytes);
        std::ranges::generate(data, [&] { return random(); });
        const auto from = random_indices(random);
        const auto to = random_indices(random);
        const LaneMask active{std::array<uint32_t, 4>{~0U, ~0U, static_cast<uint32_t>(random()),
                                                      1U << random() % 32}[random() % 4]};
        for (uint32_t lane = 0; lane < kWarpSize; ++lane) {
          data[2 * lane] = active.has(lane) ? from[lane] : kIdle;
          data[2 * lane + 1] = to[lane];
        }
        std::vector<uint8_t> expected = data;
        for (const unsigned lane : active) {
          std::copy_n(&data[kSources + from[lane] * form.bytes], form.bytes,
                      &expected[kTargets + to[lane] * form.bytes]);
        }
        // Lanes may share a target, which is a race.
        for (const Finding& finding : bench.run("test", data).findings)
          ASSERT_EQ(finding.kind, FindingKind::Race) << form.type << ", round " << round;
        ASSERT_EQ(data, expected) << form.type << ", round " << round;
      }
    }
  }
}

TEST(AccessPatterns, OneLanePastTheEndIsAlwaysSeen) {
  for (const Form& form : kForms) {
    Bench bench(mover(form), {.threads = 1});
    for (const uint32_t stride : {0U, 1U}) {
      std::vector<uint8_t> data(kTargets + kElements * form.bytes);
      for (uint32_t lane = 0; lane < kWarpSize; ++lane)
        data[2 * lane + 1] = kElements - stride * (kWarpSize - 1 - lane);
      const Observed observed = bench.run("test", data);
      ASSERT_EQ(observed.findings.size(), 1U) << form.type;
      EXPECT_EQ(observed.findings[0].count, stride == 0 ? kWarpSize : 1) << form.type;
    }
  }
}

}  // namespace
}  // namespace ptxemu::test
