// Each expectation is what ptxas 13.0 makes of the same code for sm_90, as nvdisasm shows it.
#include <fmt/core.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/fuse/rewrite.h"

namespace ptxemu::test {
namespace {

std::string fusions(const std::string& code, unsigned bits = 32) { return Rewritten(code, bits).fusions(); }
std::string fused(const std::string& code, unsigned bits = 32) { return Rewritten(code, bits).text(); }

bool fuses_across(const std::string& code, const std::string& factor = "b") {
  return fusions("mul.f32 t, a, " + factor + ";" + code + "sub.f32 x, t, c;") == "x<t";
}

constexpr const char* kBranch = "@p bra skip; add.f32 y, d, d; skip:";

TEST(Candidates, AProductFusesIntoEitherOperandOfAddAndSub) {
  EXPECT_EQ(fused("mul.f32 t, a, b; add.f32 x, c, t; sub.f32 y, t, c; sub.f32 z, c, t;"),
            "fma.rn.f32 x, a, b, c; fma.rn.f32 y, a, b, -c; fma.rn.f32 z, -a, b, c;");
}

TEST(Candidates, EveryFloatTypeFuses) {
  for (const auto& [type, bits] : {std::pair<std::string, unsigned>{"f64", 64},
                                   {"f16", 16},
                                   {"bf16", 16},
                                   {"f16x2", 32},
                                   {"bf16x2", 32}}) {
    EXPECT_EQ(fused(fmt::format("mul.{0} t, a, b; add.{0} x, t, c;", type), bits),
              fmt::format("fma.rn.{} x, a, b, c;", type));
  }
}

TEST(Candidates, ARoundingModifierOnEitherSideBlocks) {
  EXPECT_EQ(fusions("mul.rn.f32 t, a, b; add.f32 x, t, c; mul.f32 u, a, d; add.rn.f32 y, u, c;"), "");
}

TEST(Candidates, FtzMustAgree) {
  EXPECT_EQ(fusions("mul.ftz.f32 t, a, b; add.f32 x, t, c; mul.f32 u, a, d; add.ftz.f32 y, u, c;"), "");
  EXPECT_EQ(fused("mul.ftz.f32 t, a, b; add.ftz.f32 x, t, c;"), "fma.rn.ftz.f32 x, a, b, c;");
}

TEST(Candidates, OnlyTheSumMaySaturate) {
  EXPECT_EQ(fusions("mul.sat.f32 t, a, b; add.f32 x, t, c;"), "");
  EXPECT_EQ(fused("mul.f32 t, a, b; add.sat.f32 x, t, c;"), "fma.rn.sat.f32 x, a, b, c;");
}

TEST(Candidates, OnlyTheSumMayBeGuarded) {
  EXPECT_EQ(fusions("mov.b32 t, d; @p mul.f32 t, a, b; add.f32 x, t, c;"), "");
  EXPECT_EQ(fused("mul.f32 t, a, b; @!p add.f32 x, t, c;"), "@!p fma.rn.f32 x, a, b, c;");
}

TEST(Candidates, AnyOtherUseBlocksUnlessItIsDead) {
  EXPECT_EQ(fusions("mul.f32 y, a, b; add.f32 x, y, c;"), "");
  EXPECT_EQ(fusions("mul.f32 t, a, b; abs.f32 y, t; add.f32 x, t, c;"), "");
  EXPECT_EQ(fusions("mul.f32 t, a, b; abs.f32 u, t; add.f32 x, t, c;"), "x<t");
}

TEST(Candidates, BeingBothOperandsBlocks) {
  EXPECT_EQ(fusions("mul.f32 t, a, b; neg.f32 u, t; sub.f32 x, t, u; add.f32 y, t, c;"), "");
}

TEST(Candidates, TwoConstantFactorsAreFoldedInstead) {
  EXPECT_EQ(fusions("mov.f32 u, 0f3F8CCCCD; mul.f32 t, u, 0f40400000; add.f32 x, t, c;"), "");
}

TEST(Copies, MovesAndSignsAreLookedThrough) {
  EXPECT_EQ(fused("mul.f32 t, a, b; mov.b32 u, t; neg.f32 v, u; mul.f32 w, v, 0fBF800000; sub.f32 x, c, w;"),
            "fma.rn.f32 x, -a, b, c;");
}

TEST(Copies, ARoundedMultiplicationIsOneOnlyByPlusOne) {
  EXPECT_EQ(fusions("mul.f32 t, a, b; mul.rn.f32 u, t, 0f3F800000; add.f32 x, u, c;"), "x<t");
  EXPECT_EQ(fusions("mul.f32 t, a, b; mul.rn.f32 u, t, 0fBF800000; add.f32 x, u, c;"), "");
}

TEST(Copies, NegationOfBf16x2IsNot) {
  EXPECT_EQ(fusions("mul.bf16x2 t, a, b; neg.bf16x2 u, t; add.bf16x2 x, u, c;"), "");
}

TEST(Copies, OneThatFlushesShieldsItsProductFromOtherUses) {
  EXPECT_EQ(fusions("mul.ftz.f32 t, a, b; neg.ftz.f32 y, t; sub.ftz.f32 x, y, c;"), "x<t");
  EXPECT_EQ(fusions("mul.f32 t, a, b; neg.f32 y, t; sub.f32 x, y, c;"), "");
  EXPECT_EQ(fusions("mul.ftz.f32 t, a, b; neg.ftz.f32 y, t; sub.ftz.f32 x, t, c;"), "");
}

TEST(Copies, OneThatFlushesHidesItsProductWhenSubtracted) {
  EXPECT_EQ(fusions("mul.ftz.f32 t, a, b; neg.ftz.f32 u, t; sub.ftz.f32 x, c, u;"), "");
}

TEST(Choice, TheFirstOperandBreaksATie) {
  EXPECT_EQ(fusions("mul.f32 t, a, b; mul.f32 u, c, d; sub.f32 x, u, t;"), "x<u");
}

TEST(Choice, ALoneProductWinsAndTheLoserFusesNowhere) {
  EXPECT_EQ(fusions("mul.f32 t, a, b; mul.f32 u, c, d; add.f32 y, t, e; add.f32 x, t, u;"), "x<u");
}

TEST(Choice, FewerUsesWinAndTheLoserKeepsItsEarlierSums) {
  EXPECT_EQ(fusions("mul.f32 t, a, b; mul.f32 u, c, d; add.f32 v, t, e; add.f32 x, t, u; add.f32 y, t, v;"
                    "add.f32 z, u, e;"),
            "v<t x<u z<u");
}

TEST(Regions, BranchesEndThem) {
  EXPECT_FALSE(fuses_across(kBranch));
  EXPECT_FALSE(fuses_across("@p ret;"));
  EXPECT_FALSE(fuses_across("@p st.global.f32 [address], d;"));
  EXPECT_TRUE(fuses_across("@p add.f32 y, d, d;"));
  EXPECT_TRUE(fuses_across("bra over; back: bra end; over: bra back; end:"));
}

TEST(Regions, SoDoInstructionsThatHideBranches) {
  for (const char* code : {"div.rn.f32 y, c, d;", "sqrt.rn.f32 y, d;", "rcp.rz.f32 y, d;", "rem.s32 y, c, d;",
                           "div.s32 y, c, 7;", "membar.gl;"}) {
    EXPECT_FALSE(fuses_across(code)) << code;
  }
  for (const char* code :
       {"sqrt.approx.f32 y, d;", "div.u32 y, c, d;", "sqrt.rn.f32 y, 0f40400000;", "bar.sync 0;"}) {
    EXPECT_TRUE(fuses_across(code)) << code;
  }
}

TEST(Regions, AProductWithAConstantFactorLeavesThem) {
  EXPECT_TRUE(fuses_across(kBranch, "0f40400000"));
  EXPECT_TRUE(fuses_across(kBranch, "k"));
  EXPECT_EQ(fusions("ld.const.f32 u, [table + 4]; neg.f32 v, u; mul.f32 t, a, v; @p ret; sub.f32 x, t, c;"),
            "x<t");
  EXPECT_EQ(fusions("ld.const.f32 u, [address]; mul.f32 t, a, u; @p ret; sub.f32 x, t, c;"), "");
}

TEST(Regions, ButNotThroughAMerge) { EXPECT_FALSE(fuses_across("@p bra skip; add.f32 t, d, d; skip:", "k")); }

TEST(Division, ItsLastMultiplicationFuses) {
  EXPECT_EQ(fused("div.approx.ftz.f32 t, a, b; sub.ftz.f32 x, t, c;"),
            "rcp.approx.ftz.f32 g0, b; fma.rn.ftz.f32 x, a, g0, -c;");
  EXPECT_EQ(fusions("div.full.f32 t, a, b; add.f32 x, t, c; rcp.approx.f32 u, d; add.f32 y, u, c;"),
            "x<t y<u");
  EXPECT_EQ(fusions("rcp.approx.ftz.f32 t, a; add.ftz.f32 x, t, c;"), "");
  EXPECT_EQ(fusions("div.approx.ftz.f32 t, 0f3F800000, a; add.ftz.f32 x, t, c;"), "");
}

TEST(Division, ByAConstantUsesTheRoundedReciprocal) {
  EXPECT_EQ(fused("mov.f32 t, 0f40400000; div.approx.f32 x, a, t;"),
            "mov.f32 t, 0f40400000; mul.f32 x, a, 0f3EAAAAAB;");
  EXPECT_EQ(fused("div.full.f32 x, a, 0f7F000000;"), "mul.f32 g0, a, 0f3E800000; mul.f32 x, g0, 0f01000000;");
  EXPECT_EQ(fused("div.approx.f32 x, a, 0f7F000000;"), "mul.f32 x, a, 0f00000000;");
}

TEST(Division, ReciprocalsCancel) {
  EXPECT_EQ(fused("rcp.approx.ftz.f32 t, a; rcp.approx.ftz.f32 x, t; div.approx.ftz.f32 y, b, t;"),
            "rcp.approx.ftz.f32 t, a; mov.f32 x, a; mul.ftz.f32 y, b, a;");
}

TEST(Folding, AnApproximationOfAConstantIsCorrectlyRounded) {
  EXPECT_EQ(fused("sin.approx.f32 x, 0f42C80000;"), "mov.f32 x, 0fBF01A12E;");
  EXPECT_EQ(fused("cvt.rn.f32.s32 t, 5; rcp.approx.ftz.f32 x, t;"),
            "cvt.rn.f32.s32 t, 5; mov.f32 x, 0f3E4CCCCD;");
  EXPECT_EQ(fused("ex2.approx.ftz.f32 x, 0fC3020000;"), "mov.f32 x, 0f00000000;");
}

TEST(Folding, TanhAndNaNsAreLeftToTheDevice) {
  const std::string code = "tanh.approx.f32 x, 0f3F000000; lg2.approx.f32 y, 0fBF800000;";
  EXPECT_EQ(fused(code), code);
}

TEST(Folding, TwiceAValueLessItselfIsThatValue) {
  EXPECT_EQ(fused("mul.f32 t, a, 0f40000000; sub.f32 x, a, t;"), "add.rn.f32 x, -a, 0f80000000;");
  EXPECT_EQ(fused("mul.f32 t, a, 0f40000000; add.f32 x, a, t;"), "fma.rn.f32 x, a, 0f40000000, a;");
}

TEST(Folding, HalvesAreNotFolded) {
  EXPECT_EQ(fusions("mov.b16 u, 0x3555; mul.f16 t, u, u; add.f16 x, t, c;", 16), "x<t");
}

TEST(Folding, ABranchOnAConstantEndsNoRegion) {
  EXPECT_TRUE(fuses_across(std::string("setp.lt.f32 p, 0f3F800000, 0f40000000;") + kBranch));
  EXPECT_TRUE(fuses_across(std::string("setp.gt.f32 p, 0f3F800000, 0f40000000;") + kBranch));
}

TEST(NanBits, TheOlderDoubleComesFirst) {
  EXPECT_EQ(fused("add.f64 t, c, a; mul.f64 x, t, d; fma.rn.f64 y, k, t, a;", 64),
            "add.f64 t, a, c; mul.f64 x, d, t; fma.rn.f64 y, t, k, a;");
}

TEST(NanBits, AnIntegerResultWithOneUseIsBornThere) {
  EXPECT_EQ(fused("or.b64 t, a, 1; add.f64 u, b, c; add.f64 x, t, u;", 64),
            "or.b64 t, a, 1; add.f64 u, b, c; add.f64 x, u, t;");
}

TEST(NanBits, MultiplyingByOneIsAMove) { EXPECT_EQ(fused("mul.f32 x, a, 0f3F800000;"), "mov.f32 x, a;"); }

TEST(NanBits, ASelectChangesTheSignBitAlone) {
  EXPECT_EQ(fused("neg.f32 y, a; selp.f32 x, y, b, p;"),
            "xor.b32 g0, a, 2147483648; neg.f32 y, a; selp.f32 x, g0, b, p;");
}

TEST(Scaling, ASmallPowerOfTwoJoinsTheProduct) {
  EXPECT_EQ(
      fusions(
          "mul.f32 t, a, b; mul.f32 x, t, 0f41000000; mul.f32 u, c, d; @p ret; mul.f32 y, 0f3E000000, u;"),
      "x<t y<u");
  EXPECT_EQ(fusions("mul.f32 t, a, b; mul.f32 x, t, 0f41800000; mul.f32 u, c, d; mul.f32 y, u, 0fC0000000;"),
            "");
  EXPECT_EQ(fusions("mul.f64 t, a, b; mul.f64 x, t, 0d4000000000000000;", 64), "");
}

TEST(Scaling, HappensOnceAndYieldsToASum) {
  EXPECT_EQ(fusions("mul.f32 t, a, b; mul.f32 u, t, 0f40000000; mul.f32 x, u, 0f40000000;"), "u<t");
  EXPECT_EQ(fusions("mul.f32 t, a, b; mul.f32 u, t, 0f40000000; add.f32 x, u, c;"), "x<u");
}

std::string loop(const std::string& body, const std::string& step = "1") {
  return "mov.b32 j, 0; again: " + body + "add.s32 j, j, " + step + "; setp.lt.s32 r, j, n; @r bra again;";
}

std::string padding(int instructions) {
  std::string code;
  while (instructions-- > 0) code += "add.f32 y, y, d;";
  return code;
}

constexpr const char* kCarriedProduct = "add.f32 t, x, b; mul.f32 x, t, c;";

TEST(Unrolling, FusesInsideGroupsOfFourAndTwo) {
  EXPECT_EQ(fusions(loop(kCarriedProduct)), "t<x t<x t<x t<x");
  EXPECT_EQ(fusions(loop(kCarriedProduct + padding(16))), "t<x t<x t<x t<x");
}

TEST(Unrolling, NeedsAShortLoopWithAConstantStepAndNoPragma) {
  EXPECT_EQ(fusions(loop(kCarriedProduct + padding(17))), "");
  EXPECT_EQ(fusions(loop(kCarriedProduct, "d")), "");
  EXPECT_EQ(fusions(loop(std::string(".pragma \"nounroll\";") + kCarriedProduct)), "");
}

TEST(Unrolling, MakesACarriedDoubleTheOlderOperand) {
  const std::string body = "ld.global.f64 t, [address]; max.f64 x, t, x;";
  EXPECT_THAT(fused(loop(body), 64), testing::HasSubstr("max.f64 x, x, t;"));
  EXPECT_THAT(fused(loop(".pragma \"nounroll\";" + body), 64), testing::HasSubstr("max.f64 x, t, x;"));
}

TEST(Unrolling, LeavesLoopsAloneWhoseBitsItCannotChange) {
  EXPECT_EQ(Rewritten(loop("add.f32 x, x, b;")).origins(), "0 1 2 3 4");
}

}  // namespace
}  // namespace ptxemu::test
