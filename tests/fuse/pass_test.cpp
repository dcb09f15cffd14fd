// What the pass promises whatever ptxas's rules are.
#include <gtest/gtest.h>

#include <algorithm>
#include <cfenv>
#include <stdexcept>

#include "frontend/parser.h"
#include "frontend/ptxas_options.h"
#include "tests/fuse/rewrite.h"

namespace ptxemu::test {
namespace {

TEST(Pass, SavesAFactorThatIsOverwritten) {
  const Rewritten code("mul.f32 t, a, b; add.f32 a, a, d; sub.f32 x, t, a;");
  EXPECT_EQ(code.text(), "mov.b32 g0, a; add.f32 a, a, d; fma.rn.f32 x, g0, b, -a;");
  EXPECT_EQ(code.origins(), "0g 1 2");
}

TEST(Pass, SavesAFactorThatALoopOverwrites) {
  EXPECT_EQ(Rewritten("mul.f32 t, a, k; again: add.f32 x, t, a; add.f32 a, a, d; @p bra again;").text(),
            "mov.b32 g0, a; again: fma.rn.f32 x, g0, k, a; add.f32 a, a, d; @p bra again;");
}

TEST(Pass, TellsTheValuesOfOneRegisterApart) {
  EXPECT_EQ(Rewritten("mul.f32 x, a, b; add.f32 y, x, c; mul.f32 x, c, d; add.f32 z, x, a;").fusions(),
            "y<x");
}

TEST(Pass, DoesNotFuseAProductFromTheLastIteration) {
  EXPECT_EQ(Rewritten("again: @q add.f32 x, t, c; mul.f32 t, a, k; add.f32 y, t, d; @p bra again;").fusions(),
            "");
}

TEST(Pass, KeepsAProductThatSomethingStillReads) {
  EXPECT_EQ(Rewritten("mul.f32 t, a, b; mul.f32 u, c, d; add.f32 x, t, u;").text(),
            "mul.f32 u, c, d; fma.rn.f32 x, a, b, u;");
}

TEST(Pass, MovesLabelsOffRemovedInstructions) {
  EXPECT_EQ(Rewritten("@p bra end; again: mul.f32 t, a, b; add.f32 x, t, x; @q bra again; end:").text(),
            "@p bra end; again: fma.rn.f32 x, a, b, x; @q bra again; end:");
}

TEST(Pass, FollowsIndirectBranches) {
  const std::string code =
      "mul.f32 t, a, b; list: .branchtargets one, two; brx.idx n, list; one: add.f32 x, t, c; two:";
  EXPECT_EQ(Rewritten(code).fusions(), "");
}

TEST(Pass, TracesOriginsThroughEveryStep) {
  const Rewritten code("div.full.f32 t, a, 0f7F000000; neg.f32 u, t; add.f32 x, u, c;");
  EXPECT_EQ(code.origins(), "0g 2");
  EXPECT_EQ(code.fusions(), "x<t");
}

TEST(Pass, SimplifyingAloneFusesNothing) {
  EXPECT_EQ(Rewritten("div.approx.f32 t, a, 0f40400000; add.f32 x, t, c;", 32, simplify_floats).text(),
            "mul.f32 t, a, 0f3EAAAAAB; add.f32 x, t, c;");
}

TEST(Pass, KeepsTheHostsFloatingPointState) {
  std::fesetround(FE_UPWARD);
  std::feclearexcept(FE_ALL_EXCEPT);
  const std::string text = Rewritten("sin.approx.f32 x, 0f42C80000;").text();
  const int raised = std::fetestexcept(FE_ALL_EXCEPT);
  const int rounding = std::fegetround();
  std::fesetround(FE_TONEAREST);
  EXPECT_EQ(text, "mov.f32 x, 0fBF01A12E;");
  EXPECT_EQ(raised, 0);
  EXPECT_EQ(rounding, FE_UPWARD);
}

TEST(Pass, CopesWithALongChainOfBranches) {
  constexpr int kLinks = 20'000;
  std::string code;
  for (int link = 0; link < kLinks; ++link) code += "mul.f32 t, x, a; sub.f32 x, t, b; @p bra end;";
  const std::string fusions = Rewritten(code + "end:").fusions();
  EXPECT_EQ(std::ranges::count(fusions, '<'), kLinks);
}

std::vector<InstructionOrigin> origins_in(const std::string& function) {
  const auto module =
      ptx::parse_module("test.ptx", ".version 9.0\n.target sm_90\n.address_size 64\n" + function);
  if (!module) throw std::invalid_argument(module.error().message);
  ptx::Function copy = (*module)->functions.back();
  return fuse_products(copy);
}

TEST(Pass, TakesAnEmptyFunction) { EXPECT_TRUE(origins_in(".entry nothing() {}").empty()); }

TEST(Pass, CountsAReturnedRegisterAsAUse) {
  const auto origins = origins_in(
      ".func (.reg .f32 t, .reg .f32 x) f(.reg .f32 a) { mul.f32 t, a, a; add.f32 x, t, a; ret; }");
  ASSERT_EQ(origins.size(), 3);
  EXPECT_FALSE(origins[1].fused_with);
}

TEST(Pass, LeavesWhatItDoesNotUnderstand) {
  const auto origins = origins_in(
      ".func (.reg .f32 x) f(.reg .f32 a) { .reg .f32 t; mul.f32 t, a, a; frobnicate t; mul.f32; neg.f32 t;"
      "add.f32 x, t, a; div.approx.f32 x; selp.f32 x; ret; }");
  ASSERT_EQ(origins.size(), 8);
  EXPECT_FALSE(origins[4].fused_with);
}

TEST(Options, DebugBuildsAndLevelZeroChangeNothing) {
  const ptx::Module module{.targets = {"sm_90"}};
  for (const char* options :
       {"-g", "--device-debug", "-O0", "-O 0", "-O3 --opt-level=0", "-v --opt-level 0 "}) {
    EXPECT_FALSE(ptxas_optimizes(module, options)) << options;
    EXPECT_FALSE(ptxas_fuses(module, options)) << options;
  }
  EXPECT_FALSE(ptxas_optimizes({.targets = {"sm_90", "debug"}}, ""));
}

TEST(Options, FmadStopsOnlyFusion) {
  const ptx::Module module{.targets = {"sm_90"}};
  for (const char* options : {"--fmad false", "--fmad=false", "-v -fmad=false"}) {
    EXPECT_TRUE(ptxas_optimizes(module, options)) << options;
    EXPECT_FALSE(ptxas_fuses(module, options)) << options;
  }
  for (const char* options : {"", "--fmad true", "-O1", "-O0 -O3", "--generate-line-info", "--fmad"}) {
    EXPECT_TRUE(ptxas_fuses(module, options)) << options;
  }
}

}  // namespace
}  // namespace ptxemu::test
