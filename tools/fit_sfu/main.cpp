// Writes numerics/sfu_tables.h from recordings of a GPU. See docs/numerics.md.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <fstream>
#include <string>
#include <string_view>
#include <vector>

#include "support/command_error.h"
#include "tools/fit_sfu/fit.h"

namespace ptxemu::fit_sfu {
namespace {

namespace sfu = numerics::sfu;

struct Function {
  std::string_view name;
  std::string_view table;
  size_t segments;
  sfu::Weights weights;
  sfu::Position (*position)(uint32_t input);
  // The inputs [first, end) whose result is the interpolator's sum, times 2^doublings.
  uint32_t first;
  uint32_t end;
  int doublings = 0;
  int dropped_bits = 0;  // low bits of the sum that never reach a result
};

constexpr uint32_t kOne = 0x3f80'0000;
constexpr uint32_t kTwo = 0x4000'0000;
constexpr uint32_t kFour = 0x4080'0000;

sfu::Position sin_position(uint32_t a) { return sfu::sin_position(sfu::turns_of(a)); }

// rsqrt(1) and lg2(1) bypass the table.
constexpr std::array<Function, 7> kFunctions = {{
    {"rcp", "kRcpTable", 128, sfu::kRcpWeights, sfu::rcp_position, kOne, kTwo},
    {"rsqrt", "kRsqrtTable", 128, sfu::kRsqrtWeights, sfu::root_position, kOne + 1, kFour},
    {"sqrt", "kSqrtTable", 128, sfu::kSqrtWeights, sfu::root_position, kOne, kFour},
    {"ex2", "kEx2Table", 64, sfu::kEx2Weights, sfu::fraction_position, kOne, kTwo, 1},
    {"lg2", "kLg2Table", 64, sfu::kLg2Weights, sfu::fraction_position, kOne + 1, kTwo, 0, 2},
    {"sin", "kSinTable", 64, sfu::kSinWeights, sin_position, 0x3c00'0000, kTwo},
    {"tanh", "kTanhTable", 51, sfu::kTanhWeights, sfu::tanh_position, 0x3b80'0000, 0x4100'0000},
}};

struct Recording {
  std::string_view function;
  uint32_t first = 0;
  std::string path;
};

using SamplesBySegment = std::vector<std::vector<Sample>>;

Recording parse_recording(std::string_view name, std::string_view first, const char* path) {
  Recording recording{name, 0, path};
  const auto [end, error] = std::from_chars(first.begin(), first.end(), recording.first, 16);
  if (error != std::errc{} || end != first.end()) throw CommandError("{:?} is not hex", first);
  if (std::ranges::count(kFunctions, name, &Function::name) == 0) {
    throw CommandError("no function is called {:?}", name);
  }
  return recording;
}

// `result` lies in [0, 4].
Sample sample_of(const Function& function, uint32_t offset, uint32_t result) {
  const auto sum_of = [&](uint32_t bits) {
    const int scale = function.weights.scale - function.doublings - function.dropped_bits;
    return static_cast<int64_t>(std::ceil(std::ldexp(double{std::bit_cast<float>(bits)}, scale)))
           << function.dropped_bits;
  };
  const int64_t lowest = sum_of(result);
  return {lowest, static_cast<uint32_t>(sum_of(result + 1) - lowest), offset};
}

void read_samples(const Function& function, const Recording& recording, SamplesBySegment& samples) {
  std::ifstream file(recording.path, std::ios::binary);
  if (!file) throw CommandError("cannot open {:?}", recording.path);
  uint32_t result = 0;
  uint32_t difference = 0;
  for (uint32_t input = recording.first; file.read(reinterpret_cast<char*>(&difference), 4); ++input) {
    result += difference;
    if (input < function.first || input >= function.end) continue;
    if (result > kFour) {
      throw CommandError("{:?} says {}({:08x}) is {:08x}", recording.path, function.name, input, result);
    }
    const sfu::Position position = function.position(input);
    const Sample sample = sample_of(function, position.offset, result);
    std::vector<Sample>& segment = samples[position.segment];
    if (segment.empty() || segment.back() != sample) segment.push_back(sample);
  }
}

std::string fit_table(const Function& function, const std::vector<Recording>& recordings) {
  SamplesBySegment samples(function.segments);
  for (const Recording& recording : recordings) {
    if (recording.function == function.name) read_samples(function, recording, samples);
  }
  std::string rows;
  bool packs = true;
  for (size_t index = 0; index < samples.size(); ++index) {
    const std::vector<Coefficients> solutions = fit(samples[index], function.weights);
    if (solutions.size() != 1) {
      throw CommandError("segment {} of {}: {} sets of coefficients fit its {} samples, not one", index,
                         function.name, solutions.size(), samples[index].size());
    }
    const auto [c0, c1, c2] = solutions.front();
    packs = packs && std::abs(c1) < 1 << 19 && std::abs(c2) < 1 << 11;
    rows += fmt::format("{}{{{:8}, {:6}, {:6}}},", index % 4 == 0 ? "\n  " : " ", c0, c1, c2);
  }
  return fmt::format("\ninline constexpr std::array<{}, {}> {} = {{{{{}\n}}}};\n",
                     packs ? "PackedSegment" : "Segment", function.segments, function.table, rows);
}

std::string fit_tables(std::span<char*> arguments) {
  if (arguments.empty() || arguments.size() % 3 != 0) {
    throw CommandError("expected NAME FIRST FILE for each recording that record.cu made");
  }
  std::vector<Recording> recordings;
  for (size_t i = 0; i < arguments.size(); i += 3)
    recordings.push_back(parse_recording(arguments[i], arguments[i + 1], arguments[i + 2]));
  std::string text =
      "// The coefficients {c0, c1, c2} of an H100's special-function unit. Written by tools/fit_sfu.\n"
      "#pragma once\n\n#include \"numerics/sfu_interpolator.h\"\n\n"
      "namespace ptxemu::numerics::sfu {\n\n// clang-format off";
  for (const Function& function : kFunctions) text += fit_table(function, recordings);
  return text + "// clang-format on\n\n}  // namespace ptxemu::numerics::sfu\n";
}

}  // namespace
}  // namespace ptxemu::fit_sfu

int main(int argc, char** argv) try {  // NOLINT(bugprone-exception-escape)
  fmt::print("{}", ptxemu::fit_sfu::fit_tables(std::span(argv, argc).subspan(1)));
} catch (const ptxemu::CommandError& error) {
  fmt::print(stderr, "fit_sfu: {}\n", error.message);
  return 2;
}
