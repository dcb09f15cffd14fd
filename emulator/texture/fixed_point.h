#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

#include "numerics/format.h"

namespace ptxemu::texture {

// A float as the texture unit reads it: NaNs and subnormals are zero.
inline double operand_value(uint32_t bits) {
  const uint64_t magnitude = numerics::kF32.magnitude(bits);
  const bool is_ordinary = magnitude >= numerics::kF32.min_normal() && magnitude <= numerics::kF32.infinity();
  return is_ordinary ? std::bit_cast<float>(bits) : 0;
}

// Clamps to ±`limit`, and rounds down to `fraction_bits`.
inline int64_t to_fixed(uint32_t bits, int fraction_bits, double limit) {
  const double scaled = std::clamp(operand_value(bits), -limit, limit) * (1 << fraction_bits);
  const auto truncated = static_cast<int64_t>(scaled);
  return truncated - (static_cast<double>(truncated) > scaled ? 1 : 0);
}

}  // namespace ptxemu::texture
