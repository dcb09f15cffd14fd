// The one test that a warp without poison pays for: is a result NaN, infinite, or flushed to zero?
#pragma once

#include <cstdint>

#include "emulator/machine/warp.h"

namespace ptxemu {

// The lanes in which an f32 op with .ftz, if it gave zero, would have flushed something to get there.
LaneMask flushable_lanes(const Warp& warp, const Op& op);

[[gnu::noinline]] bool deserves_care(const Warp& warp, const Op& op, LaneMask zero, LaneMask non_finite);

template <class C>
bool may_bear_poison(const Warp& warp, const Op& op, const Lanes<C>& result) {
  // Adding one to an exponent of all ones carries into the sign bit, in every element of a packed word.
  const uint32_t exponents = op.watch & ~Op::kWatchZeros;
  const uint32_t ones = exponents & ~(exponents << 1);
  const uint32_t signs = exponents + ones;
  const auto high = [&](unsigned lane) {
    return static_cast<uint32_t>(result[lane] >> (sizeof(C) * 8 - 32));
  };
  const auto all_ones = [&](unsigned lane) { return (high(lane) & exponents) + ones; };
  const auto all_zeros = [&](unsigned lane) { return (~high(lane) & exponents) + ones; };

  uint32_t carries = 0;
  if ((op.watch & Op::kWatchZeros) == 0) {
    for (unsigned lane = 0; lane < kWarpSize; ++lane) carries |= all_ones(lane);
  } else {
    for (unsigned lane = 0; lane < kWarpSize; ++lane) carries |= all_ones(lane) | all_zeros(lane);
  }
  if ((carries & signs) == 0) [[likely]]
    return false;

  LaneMask non_finite;
  LaneMask zero;
  for (unsigned lane = 0; lane < kWarpSize; ++lane) {
    non_finite.bits |= (all_ones(lane) & signs) != 0 ? kLaneBit<uint32_t>[lane] : 0;
    zero.bits |= (all_zeros(lane) & signs) != 0 ? kLaneBit<uint32_t>[lane] : 0;
  }
  return deserves_care(warp, op, zero & warp.active(), non_finite & warp.active());
}

}  // namespace ptxemu
