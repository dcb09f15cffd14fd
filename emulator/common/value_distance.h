#pragma once

#include <cstdint>

#include "frontend/types.h"

namespace ptxemu {

constexpr uint64_t kInfiniteDistance = UINT64_MAX;  // between a NaN and a number

// In units in the last place for floats, and the plain difference for integers. The two zeros are no distance
// apart, and neither are two NaNs.
uint64_t distance_between(ptx::Type type, uint64_t a, uint64_t b);

}  // namespace ptxemu
