#include "frontend/source_map.h"

#include <gmock/gmock.h>

#include "frontend/printer.h"
#include "tests/frontend/harness.h"

namespace ptxemu {
namespace {

using testing::ElementsAre;

// outer() is inlined twice into k, and inner() into each copy.
constexpr const char* kInlined = R"(
.entry k() {
  membar.gl;
  .loc 1 20 3
  .loc 1 10 5, function_name outer_name, inlined_at 1 20 3
  .loc 2 99 1, function_name .debug_str+2, inlined_at 1 10 5
  membar.gl;
  .loc 1 21 3
  .loc 1 10 5, function_name outer_name, inlined_at 1 21 3
  .loc 2 99 1, function_name .debug_str+2, inlined_at 1 10 5
  membar.gl;
  .loc 1 20 3
  .loc 1 10 5, function_name outer_name, inlined_at 1 20 3
  .loc 2 99 1, function_name outer_name+2, inlined_at 1 10 5
  membar.gl;
}
.func bare() { ret; }
.file 1 "/home/zo\303\253/app.cu", 1700000000, 512
.file 2 "/usr/local/cuda/include/cuda_fp16.hpp"
.section .debug_str { outer_name: .b8 111, 0, 105, 0 }
)";

TEST(SourceMap, FollowsInlining) {
  const auto module = ptx::parse_or_throw(std::string(ptx::kPreamble) + kInlined);
  const ptx::Function& kernel = module->functions[0];
  const auto stack = [&](size_t i) { return inline_stack(*module, kernel, kernel.body[i]); };
  const SourceFrame inner{"i", "/usr/local/cuda/include/cuda_fp16.hpp", 99, 1};
  const SourceFrame outer{"o", "/home/zoë/app.cu", 10, 5};
  EXPECT_THAT(stack(0), ElementsAre());
  EXPECT_THAT(stack(1), ElementsAre(inner, outer, SourceFrame{"k", outer.file, 20, 3}));
  EXPECT_THAT(stack(2), ElementsAre(inner, outer, SourceFrame{"k", outer.file, 21, 3}));
  EXPECT_EQ(stack(3), stack(1));
  EXPECT_EQ(module->functions[1].body[0].location, 0);
  EXPECT_EQ(module->file_stamps.at(1).bytes, 512);
}

TEST(SourceMap, FollowsTheCallsThatLlvmLeavesToAComment) {
  const auto module = ptx::parse_or_throw(std::string(ptx::kPreamble) + R"(
.entry k() {
  .loc 2 7 1  // sums.py:7:1 @[ sums.py:9:2 @[ my app.py:30 ] ]
  membar.gl;
  .loc 2 7 1  // sums.py:7:1 @[ unlisted.py:4:5 ]
  membar.gl;
  .loc 2 7 1  // not a place @[ x ]
  membar.gl;
}
.file 1 "/home/my app.py"
.file 2 "/lib/sums.py"
)");
  for (const auto& each : {module, ptx::parse_or_throw(ptx::print_module(*module))}) {
    const ptx::Function& kernel = each->functions[0];
    const auto stack = [&](size_t i) { return inline_stack(*each, kernel, kernel.body[i]); };
    const SourceFrame inner{"", "/lib/sums.py", 7, 1};
    EXPECT_THAT(stack(0), ElementsAre(inner, SourceFrame{"", inner.file, 9, 2},
                                      SourceFrame{"k", "/home/my app.py", 30}));
    EXPECT_THAT(stack(1), ElementsAre(inner, SourceFrame{"k", "unlisted.py", 4, 5}));
    EXPECT_THAT(stack(2), ElementsAre(SourceFrame{"k", inner.file, 7, 1}));
  }
}

TEST(SourceMap, PrefersTheInnermostLineOfTheUsersOwn) {
  const SourceFrame library{"", "/usr/include/math.h", 1};
  const SourceFrame other_library{"", "/usr/include/stdlib.h", 2};
  const SourceFrame no_line{"", "app.cu", 0};
  const SourceFrame user{"", "app.cu", 3};
  EXPECT_EQ(*user_frame({library, no_line, user, SourceFrame{"", "main.cu", 4}}), user);
  EXPECT_EQ(*user_frame({library, other_library, no_line}), other_library);
  EXPECT_EQ(user_frame({no_line}), nullptr);
}

TEST(SourceMap, TellsLibrariesFromTheUsersFiles) {
  for (const ptx::Example& example : ptx::read_examples("paths.txt")) {
    EXPECT_EQ(is_library_file(example.input) ? "library" : "user", example.expected) << example.input;
  }
  EXPECT_FALSE(is_library_file(""));
}

TEST(SourceMap, KnowsEveryHeaderOfTheInstalledToolkit) {
  const ptx::Workbench workbench;
  workbench.nvcc("-ptx -G -arch=sm_90 -o out.ptx '" TEST_DATA "/programs/libraries.cu'");
  const auto module = ptx::parse_or_throw(workbench.read("out.ptx"));
  EXPECT_EQ(ptx::problems_of(*module), "");
  EXPECT_GT(module->files.size(), 10);
  for (const auto& [index, path] : module->files) {
    EXPECT_NE(is_library_file(path), path.ends_with("/libraries.cu")) << path;
  }
}

}  // namespace
}  // namespace ptxemu
