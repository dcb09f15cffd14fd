// The rules for poison run once for lanes that look alike. Each lane must get what it would have got alone.
#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

#include "tests/emulator/kernel_runner.h"

namespace ptxemu::test {
namespace {

const EmulatorOptions kTracking{.threads = 1, .track_non_finite = true, .track_unwritten = true};

// Each thread has three words in %r0 to %r2, and stores %r0. %r3 is unwritten in some.
std::string kernel_around(const std::string& body) {
  return R"(.version 8.0
    .target sm_90
    .address_size 64
    .visible .entry k(.param .u64 data) {
      .reg .b32 %r<4>, %id, %block;  .reg .b16 %low, %high;  .reg .b64 %at;  .reg .pred %p;
      mov.u32 %id, %tid.x;  mov.u32 %block, %ctaid.x;  add.u32 %id, %id, %block;
      ld.param.u64 %at, [data];  mad.wide.u32 %at, %id, 16, %at;
      ld.global.u32 %r0, [%at];  ld.global.u32 %r1, [%at+4];  ld.global.u32 %r2, [%at+8];
      setp.ge.u32 %p, %id, 8;  @%p mov.b32 %r3, %r2;
    )" + body +
         "st.global.u32 [%at+12], %r0; ret; }";
}

std::string random_body(std::mt19937& random) {
  constexpr auto kPatterns = std::to_array<std::string_view>(
      {"add.f32 $, $, $;", "mul.ftz.f32 $, $, $;", "div.rn.f32 $, $, $;", "fma.rn.f32 $, $, $, $;",
       "max.f32 $, $, $;", "min.f32 $, $, $;", "sqrt.rn.f32 $, $;", "ex2.approx.f32 $, $;",
       "mul.f16x2 $, $, $;", "max.f16x2 $, $, $;", "cvt.rn.f16x2.f32 $, $, $;", "cvt.rzi.s32.f32 $, $;",
       "add.u32 $, $, $;", "and.b32 $, $, $;", "shr.u32 $, $, %id;", "prmt.b32 $, $, $, %id;",
       "mov.b32 {%low, %high}, $; mov.b32 $, {%high, %low};", "setp.lt.f32 %p, $, $;",
       "selp.b32 $, $, $, %p;"});
  std::string body;
  for (int op = 0; op < 8; ++op) {
    for (const char each : kPatterns[random() % kPatterns.size()])
      body += each == '$' ? fmt::format("%r{}", random() % 16 == 0 ? 3 : random() % 3) : std::string(1, each);
    body += '\n';
  }
  return body;
}

std::vector<std::string> findings_of(Bench& bench, std::vector<uint32_t> data, const Shape& shape) {
  std::vector<std::string> texts;
  for (const Finding& finding : bench.run("k", data, shape).findings) {
    std::string text =
        fmt::format("line {}, thread {}, {} times: {}", finding.location.ptx->line,
                    finding.thread->block.x + finding.thread->thread.x, finding.count, finding.message);
    for (const Related& related : finding.related)
      text += related.role == "launch" ? "" : "; " + related.message;
    texts.push_back(text);
  }
  return texts;
}

TEST(Peers, GetWhatEachWouldAlone) {
  constexpr auto kWords =
      std::to_array<uint32_t>({0, 1, 0x3f80'0000, 0xc000'0000, 0x0080'0000, 0x7f00'0000, 0xff00'0000,
                               0x7f80'0000, 0x7fff'ffff, 0x7bff'3c00, 0x0000'7bff, 0x00ff'000f});
  size_t found = 0;
  for (unsigned seed = 0; seed < 1000; ++seed) {
    std::mt19937 random(seed);
    const std::string ptx = kernel_around(random_body(random));
    std::vector<uint32_t> data(4 * kWarpSize);
    for (uint32_t& word : data) word = kWords[random() % kWords.size()];
    Bench together(ptx, kTracking, nullptr, false);
    Bench apart(ptx, kTracking, nullptr, false);
    const auto expected = findings_of(apart, data, {{kWarpSize}, {1}});
    ASSERT_THAT(findings_of(together, data, {}), testing::UnorderedElementsAreArray(expected)) << ptx;
    found += expected.size();
  }
  EXPECT_GT(found, 500);
}

// Both sources of the selection have one birth, but not in the same lanes.
TEST(Peers, KeepTheLanesOfTheirBirths) {
  for (const bool takes_other : {false, true}) {
    const std::string body = fmt::format(R"(
      sqrt.rn.f32 %r0, %r0;  shfl.sync.bfly.b32 %r1, %r0, 16, 31, -1;
      setp.eq.u32 %p, 1, {};  selp.b32 %r0, %r1, %r0, %p;  add.f32 %r0, %r0, %r0;
      setp.lt.u32 %p, %id, 5;  selp.b32 %r0, 0, %r0, %p;)",
                                         int{takes_other});
    Bench bench(kernel_around(body), kTracking);
    EXPECT_THAT(
        findings_of(bench, std::vector<uint32_t>(4 * kWarpSize, 0xc000'0000), {}),
        testing::ElementsAre(testing::HasSubstr(takes_other ? "thread 21, 27 times" : "thread 5, 27 times")));
  }
}

}  // namespace
}  // namespace ptxemu::test
