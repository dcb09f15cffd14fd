// A bug that spoils a whole array makes every instruction a careful step, and says nothing new after the
// first few CTAs. So once a launch has had much of that, the kernel's next one sends a few CTAs ahead, as
// scouts. The ops at which they meet poison that has been reported are muted for the rest: they bear none,
// and load none of it.
//
// Each launch thus still has its findings, and the same ones at any number of threads. Only their counts are
// short.
#pragma once

#include <cstdint>
#include <map>

#include "emulator/ir/op.h"

namespace ptxemu {

struct Repeats {
  void add(const Repeats& more);
  bool empty() const { return lanes.empty() && spoiled_births.empty() && !steers; }
  OpSet ops_with(uint64_t least_lanes) const;  // to mute

  std::map<const Op*, uint64_t> lanes;  // in which it bore what was reported, or loaded what came of that
  OpSet spoiled_births;  // made a NaN or an infinity of garbage, as they would of its bits alone
  bool steers = false;   // garbage has come to an address, so it must be followed
};

}  // namespace ptxemu
