// An mbarrier's init is a plain write: each use must be ordered after it, and the next init after them all.
#pragma once

#include <unordered_map>

#include "emulator/checks/race/reporter.h"

namespace ptxemu::race {

class MbarrierUses {
 public:
  MbarrierUses(const Order& order, Reporter& reporter) : order_(order), reporter_(reporter) {}

  // An init, an arrival or a wait that has passed, before it orders anything.
  void check(const SyncEvent& event, Stamp stamp);

 private:
  struct Stamps {
    Stamp init;
    std::array<Stamp, 2> uses;  // the latest, and the latest of another warp
  };

  const Order& order_;
  Reporter& reporter_;
  std::unordered_map<const void*, Stamps> stamps_;
};

}  // namespace ptxemu::race
