#pragma once

#include <cstdint>

#include "emulator/common/lanes.h"

namespace ptxemu::race {

// Counts a launch's synchronisations and changes of CTA, from 1. So a time also tells which CTA was running.
using Time = uint64_t;

// Who made an access, where and when. All zeros stand for none.
struct Stamp {
  static constexpr unsigned kThreadBits = 10;
  static constexpr unsigned kAccessorBits = 17;
  static constexpr unsigned kTimeShift = kThreadBits + kAccessorBits;
  static constexpr uint64_t kAsynchronous = uint64_t{1} << 63;
  static constexpr Time kLatest = (kAsynchronous >> kTimeShift) - 1;

  uint64_t bits = 0;

  static constexpr Stamp of(Time time, uint32_t accessor, uint32_t warp, bool asynchronous = false) {
    return {(asynchronous ? kAsynchronous : 0) | time << kTimeShift | uint64_t{accessor} << kThreadBits |
            uint64_t{warp} * kWarpSize};
  }
  constexpr Stamp in_lane(unsigned lane) const { return {bits | lane}; }

  constexpr bool asynchronous() const { return (bits & kAsynchronous) != 0; }
  constexpr Time time() const { return bits >> kTimeShift & kLatest; }
  constexpr uint32_t accessor() const { return bits >> kThreadBits & ((1U << kAccessorBits) - 1); }
  constexpr uint32_t thread() const { return bits & ((1U << kThreadBits) - 1); }
  constexpr uint32_t warp() const { return thread() / kWarpSize; }
  constexpr unsigned lane() const { return bits % kWarpSize; }

  constexpr explicit operator bool() const { return bits != 0; }
  constexpr bool operator==(const Stamp&) const = default;
};

}  // namespace ptxemu::race
