// Each file in kernels/ is a test. Its first comments say what its kernel, `test`, must do:
//   block: threads (32)    expect: the words that it leaves in its argument (32 that are not looked at)
//   fault: how it stops    finding: the kind of the first one
#include <gtest/gtest.h>

#include <filesystem>
#include <map>
#include <sstream>

#include "support/files.h"
#include "tests/emulator/kernel_runner.h"

namespace ptxemu::test {
namespace {

const std::filesystem::path kFolder = TEST_DATA "/kernels";

std::vector<std::string> kernel_names() {
  std::vector<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator(kFolder)) names.push_back(entry.path().stem());
  return names;
}

std::string header(const std::string& text, const std::string& key) {
  const size_t at = text.find("// " + key + ": ");
  if (at == std::string::npos) return {};
  const size_t start = at + key.size() + 5;
  return text.substr(start, text.find('\n', start) - start);
}

std::vector<uint32_t> numbers(const std::string& text) {
  std::vector<uint32_t> values;
  std::istringstream words(text);
  for (std::string word; words >> word;) values.push_back(std::stoul(word, nullptr, 0));
  return values;
}

std::optional<Fault> fault_named(const std::string& name) {
  static const std::map<std::string, Fault> faults = {{"IllegalAddress", Fault::IllegalAddress},
                                                      {"InvalidAddressSpace", Fault::InvalidAddressSpace},
                                                      {"InvalidPc", Fault::InvalidPc},
                                                      {"MisalignedAddress", Fault::MisalignedAddress},
                                                      {"Trap", Fault::Trap},
                                                      {"Unsupported", Fault::Unsupported}};
  return name.empty() ? std::nullopt : std::optional(faults.at(name));
}

class Kernels : public testing::TestWithParam<std::string> {};

TEST_P(Kernels, DoAsTheirHeadersSay) {
  const Result<std::string> text = read_file(kFolder / (GetParam() + ".ptx"), UINT32_MAX);
  ASSERT_TRUE(text);
  const std::vector<uint32_t> expected = numbers(header(*text, "expect"));
  const std::vector<uint32_t> block = numbers(header(*text, "block"));
  SingleStepper stepper;
  for (const VectorIsa vectors : {VectorIsa::Baseline, VectorIsa::Avx2, VectorIsa::Avx512}) {
    for (const int care : {0, 1, 2, 3}) {
      const bool compiled = care == 3;
      if (compiled && (vectors != best_vector_isa() || vectors == VectorIsa::Baseline)) continue;
      SCOPED_TRACE(testing::Message() << "vectors " << static_cast<int>(vectors) << ", care " << care);
      Bench bench(*text,
                  {.track_non_finite = care > 0,
                   .track_unwritten = care > 0,
                   .vectors = vectors,
                   .engine = compiled ? Engine::Jit : Engine::Interpreter},
                  care == 2 ? &stepper : nullptr, !compiled);
      std::vector<uint32_t> words(expected.empty() ? kWarpSize : expected.size());
      const Observed observed = bench.run("test", words, {.block = {block.empty() ? kWarpSize : block[0]}});
      EXPECT_EQ(observed.result.fault, fault_named(header(*text, "fault")));
      const std::string finding = header(*text, "finding");
      EXPECT_EQ(observed.findings.empty() ? "" : name_of(observed.findings[0].kind),
                finding == "uninitialized" && care == 0 ? "" : finding);
      EXPECT_TRUE(expected.empty() || words == expected) << testing::PrintToString(words);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Files, Kernels, testing::ValuesIn(kernel_names()),
                         [](const auto& file) { return file.param; });

}  // namespace
}  // namespace ptxemu::test
