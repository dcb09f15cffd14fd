#include "tools/fit_sfu/fit.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace ptxemu::fit_sfu {
namespace {

using numerics::sfu::Weights;
using Vector = std::array<long double, 3>;

constexpr int kC1Radius = 2;
constexpr int kC2Radius = 4;

int64_t quadratic_term(const Sample& sample, const Weights& weights) {
  return int64_t{numerics::sfu::square(sample.offset)} << weights.c2_shift;
}

long double determinant(const Vector& a, const Vector& b, const Vector& c) {
  return a[0] * (b[1] * c[2] - b[2] * c[1]) - a[1] * (b[0] * c[2] - b[2] * c[0]) +
         a[2] * (b[0] * c[1] - b[1] * c[0]);
}

// The constant, c1 and c2 that come closest to the middle of each interval. Narrow ones count for more.
Vector least_squares(std::span<const Sample> samples, const Weights& weights) {
  std::array<Vector, 3> normal{};
  Vector target{};
  for (const Sample& sample : samples) {
    const long double width = sample.width;
    const Vector terms = {1, static_cast<long double>(sample.offset),
                          static_cast<long double>(quadratic_term(sample, weights))};
    for (size_t row = 0; row < 3; ++row) {
      const long double weighted = terms[row] / (width * width);
      target[row] += weighted * (sample.lowest + (width - 1) / 2);
      for (size_t column = 0; column < 3; ++column) normal[row][column] += weighted * terms[column];
    }
  }
  const auto& [a, b, c] = normal;
  const long double whole = determinant(a, b, c);
  return {determinant(target, b, c) / whole, determinant(a, target, c) / whole,
          determinant(a, b, target) / whole};
}

// Adds each c0 that reproduces every sample, given the other two.
void add_solutions(std::span<const Sample> samples, const Weights& weights, int64_t c1, int64_t c2,
                   std::vector<Coefficients>& solutions) {
  int64_t lowest = INT64_MIN;
  int64_t highest = INT64_MAX;
  for (const Sample& sample : samples) {
    const int64_t rest =
        sample.lowest - weights.bias - c1 * sample.offset - c2 * quadratic_term(sample, weights);
    lowest = std::max(lowest, rest);
    highest = std::min(highest, rest + sample.width - 1);
    if (lowest > highest) return;
  }
  for (int64_t c0 = highest >> weights.c0_shift; c0 << weights.c0_shift >= lowest; --c0) {
    solutions.push_back({c0, c1, c2});
  }
}

}  // namespace

std::vector<Coefficients> fit(std::span<const Sample> samples, const Weights& weights) {
  std::vector<Coefficients> solutions;
  const Vector estimate = least_squares(samples, weights);
  // Too few samples give NaN, and ones of another function may give anything.
  if (!(std::abs(estimate[1]) < 1e9 && std::abs(estimate[2]) < 1e9)) return solutions;
  const int64_t near_c1 = std::llround(estimate[1]);
  const int64_t near_c2 = std::llround(estimate[2]);
  for (int64_t c1 = near_c1 - kC1Radius; c1 <= near_c1 + kC1Radius; ++c1) {
    for (int64_t c2 = near_c2 - kC2Radius; c2 <= near_c2 + kC2Radius; ++c2) {
      add_solutions(samples, weights, c1, c2, solutions);
    }
  }
  return solutions;
}

}  // namespace ptxemu::fit_sfu
