// Every form in recorded/ against the digest of what a GPU gave for it.
#include <gtest/gtest.h>
#include <xmmintrin.h>

#include <algorithm>
#include <filesystem>
#include <map>

#include "tests/isa/probe_runner.h"

namespace ptxemu::probe {
namespace {

const std::filesystem::path kFolder = TEST_DATA "/recorded";

std::vector<std::string> groups() {
  std::vector<std::string> names;
  for (const auto& file : std::filesystem::directory_iterator(kFolder)) names.push_back(file.path().stem());
  std::ranges::sort(names);
  return names;
}

void expect_recorded_bits(const std::string& group, VectorIsa vectors, uint32_t block = kBlock) {
  const std::vector<Recorded> all = read_recorded(kFolder / (group + ".txt"));
  ASSERT_FALSE(all.empty()) << group << ".txt is malformed";
  Runner runner(vectors);
  std::map<std::vector<std::string>, std::vector<uint64_t>> inputs;
  for (const auto& [digest, form] : all) {
    if (!inputs.contains(form.inputs)) inputs[form.inputs] = make_inputs(form.inputs);
    const Result<std::vector<uint64_t>> outputs = runner.run(form, inputs[form.inputs], kCases, block);
    if (!outputs) {
      ADD_FAILURE() << form.code << "  cannot run: " << to_string(outputs.error());
    } else if (digest_of(*outputs) != digest) {
      ADD_FAILURE() << form.code << "  differs from the device";
    }
  }
}

class RecordedForms : public testing::TestWithParam<std::tuple<std::string, VectorIsa>> {};

std::string name_of_case(const testing::TestParamInfo<RecordedForms::ParamType>& test) {
  return std::get<0>(test.param) + "_" + name_of(std::get<1>(test.param));
}

TEST_P(RecordedForms, GiveTheDevicesBits) {
  expect_recorded_bits(std::get<0>(GetParam()), std::get<1>(GetParam()));
}

INSTANTIATE_TEST_SUITE_P(Isa, RecordedForms,
                         testing::Combine(testing::ValuesIn(groups()), testing::ValuesIn(host_vector_isas())),
                         name_of_case);

// A thread that runs alone has handlers of its own, which also serve for values that all lanes share.
class RecordedScalars : public RecordedForms {};

TEST_P(RecordedScalars, GiveTheDevicesBits) {
  expect_recorded_bits(std::get<0>(GetParam()), std::get<1>(GetParam()), 1);
}

INSTANTIATE_TEST_SUITE_P(Isa, RecordedScalars,
                         testing::Combine(testing::Values("approx", "carry", "compare", "convert", "float",
                                                          "fusion", "half", "integer"),
                                          testing::ValuesIn(host_vector_isas())),
                         name_of_case);

// As in a program that was built with -ffast-math and calls fesetround.
TEST(HostFloatingPointState, NeitherLeaksInNorOut) {
  constexpr unsigned kDenormalsAreZero = 0x40;
  const unsigned usual = _mm_getcsr();
  const unsigned odd = (usual & ~_MM_EXCEPT_MASK) | _MM_ROUND_UP | _MM_FLUSH_ZERO_ON | kDenormalsAreZero;
  _mm_setcsr(odd);
  expect_recorded_bits("float", best_vector_isa());
  const unsigned afterwards = _mm_getcsr();
  _mm_setcsr(usual);
  EXPECT_EQ(afterwards & ~_MM_EXCEPT_MASK, odd);
}

}  // namespace
}  // namespace ptxemu::probe
