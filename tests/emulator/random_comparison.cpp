#include "tests/emulator/random_comparison.h"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <cstdlib>

#include "tests/emulator/kernel_runner.h"
#include "tests/emulator/random_kernel.h"
#include "tests/emulator/seeds.h"

namespace ptxemu::test {
namespace {

struct Ending {
  std::vector<uint32_t> data;
  std::optional<Fault> fault;
  std::vector<std::string> findings;
};

Ending run(const RandomKernel& kernel, const EmulatorOptions& options, Listener* listener) {
  Bench bench(kernel.ptx, options, listener, false);
  Ending ending{kernel.data};
  const Observed observed = bench.run("k", ending.data, {kernel.grid, kernel.block});
  EXPECT_NE(observed.result.fault, Fault::Unsupported) << observed.result.standard_error;
  ending.fault = observed.result.fault;
  for (const Finding& finding : observed.findings) {
    const Dim3 thread = finding.thread ? finding.thread->thread : Dim3{};
    std::string text = fmt::format("line {}, thread {},{},{}, {} times: {}",
                                   finding.location.ptx ? finding.location.ptx->line : 0, thread.x, thread.y,
                                   thread.z, finding.count, finding.message);
    for (const Related& related : finding.related) text += "; " + related.message;
    ending.findings.push_back(text);
  }
  return ending;
}

}  // namespace

void compare_with_careful_steps(EmulatorOptions options, uint64_t usual_count) {
  const auto [first, count] = chosen_seeds(usual_count);
  SingleStepper stepper;
  options.threads = 1;
  uint64_t finished = 0;
  for (uint64_t seed = first; seed < first + count; ++seed) {
    const RandomKernel kernel(seed);
    SCOPED_TRACE(fmt::format("seed {}\n{}", seed, count == 1 ? kernel.ptx : ""));
    options.track_non_finite = options.track_unwritten = seed % 2 != 0;
    EmulatorOptions interpreted = options;
    interpreted.engine = Engine::Interpreter;
    const Ending expected = run(kernel, interpreted, &stepper);
    const Ending actual = run(kernel, options, nullptr);
    EXPECT_EQ(actual.fault, expected.fault);
    EXPECT_EQ(actual.findings, expected.findings);
    const auto [ours, theirs] = std::ranges::mismatch(actual.data, expected.data);
    EXPECT_TRUE(ours == actual.data.end())
        << fmt::format("word {} is {:#x}, not {:#x}", ours - actual.data.begin(), *ours, *theirs);
    finished += expected.fault ? 0 : 1;
  }
  EXPECT_GE(finished, count / 2) << "too few kernels run to their end";
}

}  // namespace ptxemu::test
