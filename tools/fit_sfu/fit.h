// Recovers one segment's coefficients from the results that a GPU gave in it.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "numerics/sfu_interpolator.h"

namespace ptxemu::fit_sfu {

// A truncated result confines the interpolator's sum to [lowest, lowest + width).
struct Sample {
  int64_t lowest = 0;
  uint32_t width = 0;
  uint32_t offset = 0;

  bool operator==(const Sample&) const = default;
};

struct Coefficients {
  int64_t c0 = 0;
  int64_t c1 = 0;
  int64_t c2 = 0;

  bool operator==(const Coefficients&) const = default;
};

// The coefficients near the least-squares quadratic that reproduce every sample. A full recording of a
// segment leaves exactly one set.
std::vector<Coefficients> fit(std::span<const Sample> samples, const numerics::sfu::Weights& weights);

}  // namespace ptxemu::fit_sfu
