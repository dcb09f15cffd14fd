// A bug that spoils a whole array makes every instruction a careful step, and says nothing new after the
// first few CTAs. So once a launch has had much of that, the kernel's next one sends a few CTAs ahead, as
// scouts. The ops at which they meet poison that has been reported are muted for the rest: they bear none,
// and load none of it.
//
// Each launch thus still has its findings, and the same ones at any number of threads. Only their counts are
// short.
//
// Garbage that has only been stored is not reported yet, and must not be lost. Its loads are muted only where
// all that the scouts read and wrote of it lies in buffers that hold nothing else; those stay garbage whole.
#pragma once

#include <cstdint>
#include <map>

#include "emulator/ir/op.h"
#include "emulator/machine/memory/region.h"

namespace ptxemu {

struct Repeats {
  void add(const Repeats& more);
  bool empty() const { return lanes.empty() && spoiled_births.empty() && !steers && buffers.empty(); }
  void note_source(const Region& region) { buffers.try_emplace(region.object.start, region); }
  void note_target(const Region& region, const Poison& garbage);
  OpSet ops_with(uint64_t least_lanes) const;  // to mute
  void spoil_targets() const;                  // after a launch in which loads were

  std::map<const Op*, uint64_t> lanes;  // in which it bore what was reported, or loaded what came of that
  OpSet spoiled_births;  // made a NaN or an infinity of garbage, as they would of its bits alone
  bool steers = false;   // garbage has come to an address, so it must be followed

  struct Buffer {
    explicit Buffer(Region reached) : region(std::move(reached)) {}

    Region region;
    Poison stored;  // none if it was only read
  };
  std::map<uint64_t, Buffer> buffers;  // that unwritten bytes were read from, or unreported garbage stored to
};

}  // namespace ptxemu
