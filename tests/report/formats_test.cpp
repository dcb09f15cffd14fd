#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "report/places.h"
#include "report/report.h"
#include "support/text.h"

namespace ptxemu {
namespace {

using testing::HasSubstr;
using testing::Not;

constexpr const char* kSample = TEST_DATA "/sample.txt";

Finding nan_at(uint32_t line, uint32_t ptx_line = 30) {
  const Place kernel{{{"_Z5sqrtff", "/usr/local/cuda/include/crt/math_functions.hpp", 900, 1},
                      {"_Z4rootPf", kSample, line, 10}},
                     PtxPlace{"sample.ptx", ptx_line, "sqrt.rn.f32 %f2, %f1;"}};
  const Place launch{.stack = {{"main", kSample, 4, 0}},
                     .call = std::make_shared<HostCall>(HostCall{1, "cudaLaunchKernel"})};
  return {.kind = FindingKind::Nan,
          .message = "the root of a negative number is NaN",
          .hint = "clamp it",
          .location = kernel,
          .thread = ThreadName{"_Z4rootPf", 3, {1, 0, 0}, {7, 0, 0}},
          .operands = {{"%f1", "f32", 0xBF800000, "-1"}},
          .related = {{"launch", "launched here", launch}}};
}

size_t suppressed_by(std::string_view rules) {
  return make_report({nan_at(2)}, *parse_suppressions("rules", rules)).summary.suppressed;
}

TEST(TextReport, ReadsLikeACompilers) {
  const std::string file = display_path(kSample);
  EXPECT_EQ(to_text(make_report({nan_at(2), nan_at(2, 31)}, {}), false),
            file + R"(:2:10: error: the root of a negative number is NaN [nan]
      2 |   x[0] = sqrtf(x[0]);
        |          ^
  kernel: root(float*), launch 3, block (1,0,0), thread (7,0,0)
     ptx: sqrt.rn.f32 %f2, %f1;
  values: %f1 = -1
  inside: sqrtf(float) at /usr/local/cuda/include/crt/math_functions.hpp:900
   count: 2
)" + file + R"(:4: note: launched here
      4 | int main() { root<<<1, 1>>>(nullptr); }
hint: clamp it

)");
}

TEST(TextReport, IsEmptyForACleanRun) { EXPECT_EQ(to_text({}, true), ""); }

TEST(TextReport, ClosesWithWhatWasFoundAndChecked) {
  Report report{{nan_at(2), nan_at(3), {.severity = Severity::Warning}},
                {.launches = 12, .reached_emulator = true, .suppressed = 3, .finished = false}};
  report.summary.checks_off.add(FindingKind::Leak);
  EXPECT_EQ(closing_line(report, false),
            "ptxemu: 2 errors, 1 warning in 12 launches, 3 findings suppressed; checks off: leak; the run "
            "did not finish\n");
}

TEST(TextReport, NamesTheFlagsThatWouldGiveLines) {
  Finding finding = nan_at(2);
  finding.location.stack.clear();
  finding.related[0].place.stack = {{"_Z10cudaMallocIfE9cudaErrorPPT_m"}, {"_Z5setupv"}, {"main"}};
  const std::string text = to_text({{finding}}, false);
  EXPECT_THAT(text, HasSubstr("sample.ptx:30: error:"));
  EXPECT_THAT(text, HasSubstr("30 | sqrt.rn.f32"));
  EXPECT_THAT(text, HasSubstr("in setup(): note:"));
  EXPECT_THAT(text, HasSubstr("add -lineinfo"));
}

TEST(TextReport, KeepsControlCharactersFromTheTerminal) {
  Finding finding = nan_at(2);
  finding.message = "\x1b[2J\xc2\x9b\xff größe";
  const std::string text = to_text({{finding}}, false);
  EXPECT_THAT(text, HasSubstr(R"(\x1b[2J\xc2\x9b\xff größe)"));
  EXPECT_THAT(text, Not(HasSubstr("\x1b")));
  EXPECT_THAT(to_text({{finding}}, true), HasSubstr("\x1b[1;31merror:"));
  EXPECT_TRUE(nlohmann::json::accept(to_json({{finding}})));
}

TEST(Report, KeepsOtherLinesAndKindsApart) {
  Finding other_kind = nan_at(2);
  other_kind.kind = FindingKind::Inf;
  EXPECT_EQ(make_report({nan_at(2), nan_at(3), other_kind, nan_at(2)}, {}).findings.size(), 3);
}

TEST(JsonReport, FollowsTheContract) {
  auto json = nlohmann::json::parse(to_json({{nan_at(2)}}));
  EXPECT_EQ(json["version"], 1);
  auto& finding = json["findings"][0];
  EXPECT_EQ(finding["kind"], "nan");
  EXPECT_EQ(finding["severity"], "error");
  EXPECT_EQ(finding["location"]["file"], kSample);
  EXPECT_EQ(finding["location"]["line"], 2);
  EXPECT_EQ(finding["location"]["stack"].size(), 2);
  EXPECT_EQ(finding["thread"], nlohmann::json({7, 0, 0}));
  EXPECT_EQ(finding["operands"][0]["bits"], "0xbf800000");
  EXPECT_EQ(finding["related"][0]["role"], "launch");
  EXPECT_EQ(finding["related"][0]["line"], 4);
  EXPECT_EQ(nlohmann::json::parse(to_json({}))["findings"], nlohmann::json::array());
}

TEST(SarifReport, GivesRulesAndEscapedLocations) {
  Finding finding = nan_at(2);
  finding.location.stack[1].file = "/my work/größe.cu";
  auto json = nlohmann::json::parse(to_sarif({{finding}}));
  EXPECT_EQ(json["version"], "2.1.0");
  EXPECT_EQ(json["runs"][0]["tool"]["driver"]["rules"][0]["id"], "nan");
  auto& result = json["runs"][0]["results"][0];
  EXPECT_EQ(result["level"], "error");
  EXPECT_EQ(result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"],
            "file:///my%20work/gr%C3%B6%C3%9Fe.cu");
  EXPECT_EQ(result["relatedLocations"][0]["physicalLocation"]["region"]["startLine"], 4);
}

TEST(Suppressions, MatchByKindFileLineAndFunction) {
  for (const char* rule :
       {"nan", "* file:sample.txt", "nan file:report/*.txt:2", "nan function:root", "nan\tfunction:sqrt*",
        "# known\rnan\r", "\xEF\xBB\xBF# known\r\n\r\n  nan function:root(float*)  \r\n"}) {
    EXPECT_EQ(suppressed_by(rule), 1) << rule;
  }
  for (const char* rule : {"", "inf", "nan file:ample.txt", "nan file:sample.txt:3", "* function:main"}) {
    EXPECT_EQ(suppressed_by(rule), 0) << rule;
  }
}

TEST(Suppressions, InsideNeedsEveryInstructionToMatch) {
  EXPECT_EQ(suppressed_by("nan inside:other/* crt/*.hpp"), 1);
  EXPECT_EQ(suppressed_by("nan inside:sample.txt"), 0);

  Finding half_own = nan_at(2);
  Place& other = half_own.related[0].place = half_own.location;
  other.stack.erase(other.stack.begin());
  EXPECT_EQ(make_report({half_own}, *parse_suppressions("rules", "nan inside:crt/*")).summary.suppressed, 0);
}

TEST(Suppressions, SayWhereTheyAreWrong) {
  EXPECT_EQ(to_string(parse_suppressions("rules", "nan\n  nans\n").error()),
            "rules:2:3: expected a kind of finding or *, not 'nans'");
  EXPECT_FALSE(parse_suppressions("rules", "nan sample.cu"));
  EXPECT_FALSE(parse_suppressions("rules", "nan file:"));
}

TEST(Names, LoseTheirResultsAndArguments) {
  EXPECT_EQ(bare_name("void a::(anonymous namespace)::fill<std::pair<int, int> >(int*, char)"), "a::fill");
  EXPECT_EQ(bare_name("Grid::at(int) const"), "Grid::at");
  EXPECT_EQ(bare_name("Grid::operator<(Grid const&)"), "Grid::operator<");
  EXPECT_EQ(bare_name("main"), "main");
}

TEST(Names, OneTooLongToDemangleKeepsItsOwnName) {
  const std::string arguments = "I" + std::string(3000, 'i') + "E";
  EXPECT_EQ(bare_name(demangle("_ZN7cutlass6Kernel" + arguments + "EvT_")), "cutlass::Kernel");
  EXPECT_EQ(bare_name(demangle("_Z4gemm" + arguments + "vT_")), "gemm");
  EXPECT_EQ(demangle("_Z99gemmI"), "_Z99gemmI");
}

TEST(Names, OfNumbasKernelsAreThoseInTheScript) {
  EXPECT_EQ(demangle("_ZN8__main__6smoothB2v1B4cw51Ef"), "smooth");
  EXPECT_EQ(demangle("_ZN5model4make12_3clocals_3e6smoothB4v845B4cw51Ef"), "smooth");
  EXPECT_EQ(demangle("_Z6smoothB5cxx11f"), "smooth[abi:cxx11](float)");
}

}  // namespace
}  // namespace ptxemu
