#include "frontend/resources.h"

#include <gtest/gtest.h>

#include <regex>

#include "frontend/cubin.h"
#include "frontend/ptxas_options.h"
#include "tests/frontend/harness.h"

namespace ptxemu::cubin {
namespace {

const std::string kSource = std::string(ptx::kPreamble) + R"(
.func again(.param .u32 n) {
  .local .align 4 .b8 words[400]; .reg .b32 r; .reg .b64 d; .reg .pred p;
  ld.param.u32 r, [n]; mov.u64 d, words; mad.wide.u32 d, r, 4, d; cvta.local.u64 d, d;
  atom.exch.b32 r, [d], r; setp.ne.u32 p, r, 0;
  @p call again, (r);
  st.volatile.u32 [d], r; ret;
}
.entry k(.param .u32 n) {
  .reg .b32 r; ld.param.u32 r, [n]; bar.sync 5; call again, (r); ret;
})";

TEST(Resources, AreThoseThatPtxasPrints) {
  const ptx::Workbench workbench;
  const Resources found = resources_in(workbench.assemble(kSource, "-v"));
  const std::string log = workbench.read("log");
  std::smatch used;
  std::smatch frame;
  ASSERT_TRUE(std::regex_search(log, used, std::regex(R"(Used (\d+) registers, used (\d+) barriers)")));
  ASSERT_TRUE(std::regex_search(log, frame, std::regex(R"(for again\s+(\d+) bytes stack frame)")));
  EXPECT_EQ(found.kernels.at("k").registers, std::stoul(used[1]));
  EXPECT_EQ(found.kernels.at("k").barriers, std::stoul(used[2]));
  EXPECT_LE(std::stoul(frame[1]) - found.frame_bytes("k", "again"), 8);  // it adds room for alignment
  EXPECT_TRUE(found.is_linked);
  EXPECT_FALSE(resources_in(workbench.assemble(kSource, "-c")).is_linked);
}

TEST(Resources, SurviveAnyDamagedByte) {
  std::string file = ptx::Workbench().assemble(kSource);
  for (char& byte : file) {
    byte = static_cast<char>(~byte);
    EXPECT_LE(resources_in(file).kernels.size(), 1);
    byte = static_cast<char>(~byte);
  }
}

TEST(Resources, ACubinKeepsTheOptionsThatChangeResults) {
  const ptx::Workbench workbench;
  const std::string lined = ".file 1 \"k.cu\"\n.entry lined() { .loc 1 1 1\nret; }\n";
  for (const auto& [options, fuses] : {std::pair{"", true}, {"-O0", false}, {"--fmad=false", false}}) {
    const std::string file = workbench.assemble(ptx::kPreamble + lined, std::string("-lineinfo ") + options);
    const std::vector<PtxSource> sources = ptx_in(std::as_bytes(std::span(file)));
    ASSERT_EQ(sources.size(), 1);
    EXPECT_EQ(ptxas_fuses({}, sources.front().assembler_options), fuses) << options;
  }
}

}  // namespace
}  // namespace ptxemu::cubin
