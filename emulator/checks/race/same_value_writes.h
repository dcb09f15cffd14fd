#pragma once

#include <algorithm>
#include <cstddef>
#include <unordered_map>
#include <vector>

#include "emulator/checks/race/order.h"

namespace ptxemu::race {

// Unordered writes of one value to one place, as when every thread sets a flag. A read that is ordered after
// any of them is safe. A cell has room for only two, so the rest are kept here while their CTA lasts.
class SameValueWrites {
 public:
  void add(uint64_t cta, const std::byte* where, Stamp write, bool first) {
    std::vector<Writers>& known = by_cta_[cta][where];
    if (first) known.clear();
    const Stamp warp{write.bits - write.lane()};
    const auto same =
        std::ranges::find(known, write.warp(), [](const Writers& each) { return each.warp.warp(); });
    (same != known.end() ? *same : known.emplace_back(warp)).lanes |= LaneMask::only(write.lane());
  }

  bool any_known(const HappensBefore& hb, unsigned lane, const std::byte* where) const {
    const auto cta = by_cta_.find(hb.warp().cta);
    if (cta == by_cta_.end()) return false;
    const auto known = cta->second.find(where);
    if (known == cta->second.end()) return false;
    return std::ranges::any_of(known->second, [&](const Writers& writers) {
      if (writers.warp.warp() == hb.warp().index && writers.lanes.has(lane)) return true;
      for (const unsigned writer : writers.lanes) {
        if (hb.knows(writers.warp.in_lane(writer), lane, false)) return true;
      }
      return false;
    });
  }

  void forget(uint64_t cta) {
    if (!by_cta_.empty()) by_cta_.erase(cta);
  }

 private:
  struct Writers {
    Stamp warp;  // of its first write
    LaneMask lanes;
  };

  std::unordered_map<uint64_t, std::unordered_map<const std::byte*, std::vector<Writers>>> by_cta_;
};

}  // namespace ptxemu::race
