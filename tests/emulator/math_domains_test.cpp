// Every function of the math library, inside its domain and outside: given finite arguments, there must be a
// finding exactly when the result is a NaN or an infinity. An argument that is a NaN already is silent.
#include <gtest/gtest.h>

#include <cmath>
#include <limits>

#include "support/files.h"
#include "tests/emulator/kernel_runner.h"

namespace ptxemu::test {
namespace {

template <class T>
std::vector<T> arguments() {
  using Limits = std::numeric_limits<T>;
  std::vector<T> values{Limits::quiet_NaN()};
  for (const T size : {T(0), Limits::denorm_min(), Limits::min(), T(1e-20), T(0.3), T(1), T(1.5), T(2), T(3),
                       T(40), T(89.5), T(200.5), T(711), T(2000), T(1e20), Limits::max()}) {
    values.insert(values.end(), {size, -size});
  }
  return values;
}

// The first arguments for which findings and result disagree, or nothing.
template <class T>
std::string first_mistake(Bench& bench, const ptx::Function& kernel) {
  const std::vector<T> seconds = kernel.name.starts_with("binary") ? arguments<T>()
                                 : kernel.name.starts_with("counted")
                                     ? std::vector<T>{-3000, 0, 1, 2, 5, 200, 3000}
                                     : std::vector<T>{0};
  for (const T x : arguments<T>()) {
    for (const T y : seconds) {
      std::vector<T> data{0, x, y};
      const Observed outcome = bench.run(kernel.name, data, {.block = {1}});
      const bool excused = std::isnan(x) || std::isnan(y);
      const std::string_view expected = excused || std::isfinite(data[0]) ? "none"
                                        : std::isnan(data[0])             ? "nan"
                                                                          : "inf";
      const std::string_view found = outcome.findings.empty() ? "none" : name_of(outcome.findings[0].kind);
      // The other argument may be at fault too.
      if (found == expected || (excused && (x < 0 || y < 0) && found == "nan")) continue;
      return (testing::Message() << kernel.name << '(' << x << ", " << y << ") = " << data[0]
                                 << ", but the finding is " << found << ' '
                                 << (outcome.findings.empty() ? ""
                                                              : outcome.findings[0].location.ptx->instruction)
                                 << '\n')
          .GetString();
    }
  }
  return {};
}

class MathDomains : public testing::TestWithParam<const char*> {};

TEST_P(MathDomains, FindingsMatchResults) {
  const Result<std::string> text =
      read_file(std::string(COMPILED_PTX "/math_domains.") + GetParam() + ".ptx", UINT32_MAX);
  ASSERT_TRUE(text);
  Bench bench(*text, {.threads = 1, .track_non_finite = true, .track_unwritten = true});
  std::string mistakes;
  size_t kernels = 0;
  for (const ptx::Function& kernel : bench.module().functions) {
    if (!kernel.is_kernel) continue;
    ++kernels;
    mistakes += kernel.name.ends_with("_f32") ? first_mistake<float>(bench, kernel)
                                              : first_mistake<double>(bench, kernel);
  }
  EXPECT_GT(kernels, 100U);
  EXPECT_TRUE(mistakes.empty()) << mistakes;
}

INSTANTIATE_TEST_SUITE_P(Builds, MathDomains, testing::Values("lineinfo", "plain", "fast", "debug"),
                         [](const auto& build) { return build.param; });

}  // namespace
}  // namespace ptxemu::test
