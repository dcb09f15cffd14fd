// Results, findings and output do not depend on the number of host threads.
#include <gtest/gtest.h>

#include <bit>

#include "tests/emulator/kernel_runner.h"

namespace ptxemu::test {
namespace {

constexpr uint32_t kCtas = 3000;

std::string kernel(const std::string& body) {
  return R"(.version 9.0
.target sm_90
.address_size 64
.extern .func (.param .b32 result) vprintf(.param .b64 format, .param .b64 arguments);
.global .b8 format[4] = {37, 100, 32, 0};
.entry test(.param .u64 data) {
  .reg .pred %p; .reg .b32 %cta, %r; .reg .f32 %f; .reg .b64 %data, %a, %b;
  .local .align 8 .b32 arguments[2];
  ld.param.u64 %data, [data];
  mov.u32 %cta, %ctaid.x;
)" + body +
         "}";
}

Observed run(const std::string& body, std::vector<uint32_t>& words, unsigned threads) {
  Bench bench(kernel(body), {.threads = threads, .track_non_finite = true, .track_unwritten = true});
  return bench.run("test", words, {.grid = {kCtas}, .block = {1}});
}

class Repeatability : public testing::TestWithParam<unsigned> {};

TEST_P(Repeatability, FloatAtomicsAddInTheOrderOfCtas) {
  std::vector<uint32_t> sum(1);
  run("add.u32 %r, %cta, 1; cvt.rn.f32.u32 %f, %r; rcp.rn.f32 %f, %f; red.global.add.f32 [%data], %f;", sum,
      GetParam());
  float expected = 0;
  for (uint32_t cta = 0; cta < kCtas; ++cta) expected += 1.0F / static_cast<float>(cta + 1);
  EXPECT_EQ(sum[0], std::bit_cast<uint32_t>(expected));
}

// The loop gives other threads time to wake, and to get ahead.
constexpr std::string_view kSlowTerm = R"(
    rem.u32 %r, %cta, 7; shl.b32 %r, %r, 7;
  AGAIN: sub.s32 %r, %r, 1; setp.gt.s32 %p, %r, 0; @%p bra AGAIN;
    add.u32 %r, %cta, 1; cvt.rn.f32.u32 %f, %r; rcp.rn.f32 %f, %f;)";

TEST_P(Repeatability, SumsThatCannotBePutOffKeepTheirPlace) {
  const auto term = [](uint32_t cta) {
    return cta % 500 == 9 ? 0x1p-110F : 1.0F / static_cast<float>(cta + 1);
  };
  std::vector<uint32_t> sum(1);
  run(std::string(kSlowTerm) +
          "rem.u32 %r, %cta, 500; setp.eq.u32 %p, %r, 9; @%p mov.f32 %f, 0f08800000;"
          "red.global.add.f32 [%data], %f;",
      sum, GetParam());
  float expected = 0;
  for (uint32_t cta = 0; cta < kCtas; ++cta) expected += term(cta);
  EXPECT_EQ(sum[0], std::bit_cast<uint32_t>(expected));
}

TEST_P(Repeatability, TicketsAfterABarrierGoInTheOrderOfCtas) {
  std::vector<uint32_t> words(1 + kCtas);
  run(std::string(kSlowTerm) +
          "bar.sync 0; membar.gl; red.global.add.u32 [%data], 2; atom.global.add.u32 %r, [%data], 1;"
          "mad.wide.u32 %a, %cta, 4, %data; st.global.u32 [%a+4], %r;",
      words, GetParam());
  for (uint32_t cta = 0; cta < kCtas; ++cta) ASSERT_EQ(words[1 + cta], 3 * cta + 2) << cta;
}

TEST_P(Repeatability, AThreadSeesItsOwnSums) {
  std::vector<uint32_t> sums(kCtas, std::bit_cast<uint32_t>(1.0F));
  run(std::string(kSlowTerm) +
          "mad.wide.u32 %a, %cta, 4, %data; red.global.add.f32 [%a], %f;"
          "ld.global.f32 %f, [%a]; neg.f32 %f, %f; st.global.f32 [%a], %f;",
      sums, GetParam());
  for (uint32_t cta = 0; cta < kCtas; ++cta)
    ASSERT_EQ(sums[cta], std::bit_cast<uint32_t>(-(1 + 1.0F / static_cast<float>(cta + 1)))) << cta;
}

TEST_P(Repeatability, ASumOverflowsOnceAndInOneCta) {
  std::vector<uint32_t> sum(1);
  const Observed observed = run(std::string(kSlowTerm) +
                                    "rem.u32 %r, %cta, 1000; setp.eq.u32 %p, %r, 700;"
                                    "@%p mov.f32 %f, 0f7f000000; red.global.add.f32 [%data], %f;",
                                sum, GetParam());
  EXPECT_EQ(sum[0], 0x7f80'0000U);
  ASSERT_EQ(observed.findings.size(), 1U);
  EXPECT_EQ(observed.findings[0].thread->block.x, 1700U);
  EXPECT_EQ(observed.findings[0].count, 1U);
}

TEST_P(Repeatability, IntegerAtomicsLoseNothing) {
  std::vector<uint32_t> sum(1);
  run("red.global.add.u32 [%data], %cta;", sum, GetParam());
  EXPECT_EQ(sum[0], kCtas * (kCtas - 1) / 2);
}

TEST_P(Repeatability, OutputComesInTheOrderOfCtasAndEndsAtTheFirstFault) {
  std::vector<uint32_t> unused(1);
  const Observed observed = run(R"(
    st.local.u32 [arguments], %cta;
    cvta.global.u64 %a, format;
    cvta.local.u64 %b, arguments;
    call (%r), vprintf, (%a, %b);
    setp.ge.u32 %p, %cta, 1234;
    @%p trap;)",
                                unused, GetParam());
  std::string expected;
  for (uint32_t cta = 0; cta <= 1234; ++cta) expected += std::to_string(cta) + ' ';
  EXPECT_EQ(observed.result.standard_output, expected);
  EXPECT_EQ(observed.result.fault, Fault::Trap);
}

TEST_P(Repeatability, OneBugIsOneFindingAtItsFirstCta) {
  std::vector<uint32_t> roots(kCtas);
  const Observed observed = run(R"(
    sub.s32 %r, 700, %cta; cvt.rn.f32.s32 %f, %r; sqrt.rn.f32 %f, %f;
    mad.wide.u32 %a, %cta, 4, %data; st.global.f32 [%a], %f;)",
                                roots, GetParam());
  ASSERT_EQ(observed.findings.size(), 1U);
  const Finding& finding = observed.findings[0];
  EXPECT_EQ(finding.thread->block.x, 701U);
  EXPECT_EQ(finding.operands.at(0).text, "-1");
  EXPECT_EQ(finding.count, kCtas - 701);
}

INSTANTIATE_TEST_SUITE_P(Threads, Repeatability, testing::Values(1, 2, 7));

}  // namespace
}  // namespace ptxemu::test
