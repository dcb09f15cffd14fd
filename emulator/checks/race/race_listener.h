#pragma once

#include "emulator/checks/race/race.h"

namespace ptxemu::race {

// Hears of every thread that a race happens to, where a finding names two.
class RaceListener {
 public:
  struct Thread {
    uint64_t cta = 0;
    uint32_t index = 0;
  };

  virtual ~RaceListener() = default;

  // Whether to keep all of this op's accesses, rather than the few that suffice to find a race.
  virtual bool wants_all_of(const Op& op) const = 0;
  // Each pair of accesses that race, with the first time that their instructions did.
  virtual void on_race(const Race& race, Thread earlier, Thread later) = 0;
  virtual void on_overflow() = 0;  // there are too many accesses to keep
};

// The race check, with a listener.
std::unique_ptr<Listener> make_check(FindingSink& sink, RaceListener* listener);

}  // namespace ptxemu::race
