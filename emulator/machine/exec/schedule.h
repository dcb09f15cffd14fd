// The choices that a device is free to make. Without a seed, each is always made the same way.
#pragma once

#include <cstdint>

#include "emulator/common/lanes.h"

namespace ptxemu {

// One CTA's choices. They depend on the seed and the CTA alone, so a run repeats.
class Schedule {
 public:
  Schedule() = default;
  Schedule(uint64_t seed, uint64_t cta);

  bool shuffled() const { return shuffled_; }
  // Removes one of a set of lanes, warps or CTAs, and returns it: usually the lowest.
  unsigned take(LaneMask& rest) {
    const unsigned taken = shuffled_ ? pick_bit(rest.bits) : rest.first();
    rest -= LaneMask::only(taken);
    return taken;
  }
  // Whether the CTA should make way for others now, though it could go on.
  bool yields() { return rounds_to_yield_ != 0 && --rounds_to_yield_ == 0; }

  // The rest are for a shuffled schedule only.
  uint32_t pick(uint32_t count);  // a number below `count`
  bool one_in(uint32_t count) { return pick(count) == 0; }
  // How many ops a warp may run before another has its turn.
  uint32_t quantum();

 private:
  uint64_t next();
  uint32_t pick_bit(uint32_t bits);  // the number of one that is set

  uint64_t state_ = 0;
  uint32_t turns_ = 0;
  uint32_t rounds_to_yield_ = 0;
  bool shuffled_ = false;
};

// Which of `count` CTAs or clusters starts in the given turn. A device starts them roughly in order, and
// look-back scans count on that: so they trade places only within groups that fit the `room` together.
uint64_t starting_order(uint64_t seed, uint64_t turn, uint64_t count, uint64_t room);

}  // namespace ptxemu
