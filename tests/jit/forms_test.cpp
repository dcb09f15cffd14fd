// The recorded forms in compiled code.
#include <gtest/gtest.h>

#include "tests/isa/probe_runner.h"

namespace ptxemu::probe {
namespace {

class CompiledForms : public testing::TestWithParam<std::string> {};

// One odd lane sends its whole warp to the interpreter. So each case also gets a warp to itself.
TEST_P(CompiledForms, GiveTheDevicesBits) {
  const std::vector<Recorded> all = read_recorded(TEST_DATA "/../isa/recorded/" + GetParam() + ".txt");
  ASSERT_FALSE(all.empty());
  Runner runner(best_vector_isa(), Engine::Jit);
  std::map<std::vector<std::string>, std::vector<uint64_t>> inputs;
  for (const auto& [digest, form] : all) {
    if (!inputs.contains(form.inputs)) inputs[form.inputs] = make_inputs(form.inputs);
    const bool across_lanes = GetParam() == "warp" || form.code.find("%i") != std::string::npos;
    const Result<std::vector<uint64_t>> outputs = across_lanes
                                                      ? runner.run(form, inputs[form.inputs])
                                                      : runner.run_a_warp_each(form, inputs[form.inputs]);
    ASSERT_TRUE(outputs) << form.code << "  cannot run: " << to_string(outputs.error());
    EXPECT_EQ(digest_of(*outputs), digest) << form.code;
  }
}

// Every offset within a segment, and every segment, at several exponents.
TEST(CompiledApproximations, MatchTheHandlersOverWholeBinades) {
  constexpr uint32_t kCount = 1 << 20;
  std::vector<uint64_t> inputs(kCount);
  for (uint32_t i = 0; i < kCount; ++i) inputs[i] = (120 + i % 13) << 23 | (i * 0x9e37'79b1 & 0x7f'ffff);
  for (const char* code :
       {"rcp.approx.f32 %d0, %a0;", "rsqrt.approx.ftz.f32 %d0, %a0;", "ex2.approx.f32 %d0, %a0;",
        "neg.f32 %a0, %a0; ex2.approx.ftz.f32 %d0, %a0;", "div.approx.f32 %d0, 0f40490fdb, %a0;"}) {
    const Form form = make_form("f32", "f32", code);
    EXPECT_TRUE(*Runner(best_vector_isa(), Engine::Jit).run(form, inputs, kCount) ==
                *Runner(best_vector_isa()).run(form, inputs, kCount))
        << code;
  }
}

INSTANTIATE_TEST_SUITE_P(Jit, CompiledForms,
                         testing::Values("approx", "carry", "compare", "convert", "float", "fusion", "half",
                                         "integer", "warp"),
                         [](const auto& test) { return test.param; });

}  // namespace
}  // namespace ptxemu::probe
