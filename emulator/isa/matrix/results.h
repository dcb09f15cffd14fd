// How a product ends. It may have more results than an op has slots, and they may replace its sources.
#pragma once

#include <span>
#include <type_traits>

#include "emulator/machine/exec/cta.h"
#include "emulator/machine/poison/watch.h"

namespace ptxemu::isa {

// What a lane that takes no part holds is undefined, so it counts as unwritten.
inline bool misses_lanes(const Warp& warp) {
  return warp.active() != LaneMask::all() && !warp.supervised() && warp.cta().context().policy.unwritten;
}

template <class C, class Test = std::false_type>
const Op* commit_all(Warp& warp, const Op* op, const Lanes<C>* values, Test only_hands_on = {}) {
  const std::span<const Value> results = op->info->results;
  if (misses_lanes(warp)) [[unlikely]]
    return warp.trip(op);
  for (size_t i = 0; op->watch != 0 && i < results.size(); ++i) {
    if (!may_bear_poison(warp, *op, values[i])) [[likely]]
      continue;
    if (shows_every_nan(warp) || !only_hands_on()) return warp.trip(op);
    break;
  }
  const LaneMask kept = warp.kept(*op);
  for (size_t i = 0; i < results.size(); ++i) {
    auto& cells = warp.at<Lanes<C>>(results[i].slot);
    if (!kept) [[likely]] {
      for (unsigned lane = 0; lane < kWarpSize; ++lane) cells[lane] = values[i][lane];
    } else {
      for (const unsigned lane : ~kept) cells[lane] = values[i][lane];
    }
  }
  return op + 1;
}

}  // namespace ptxemu::isa
