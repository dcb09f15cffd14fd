#include "emulator/checks/race/knowledge.h"

#include <algorithm>

namespace ptxemu::race {

View& View::operator|=(const View& other) {
  known |= other.known;
  for (unsigned scope = 0; scope < kScopes; ++scope) {
    released[scope] |= other.released[scope];
    observed[scope] |= other.observed[scope];
  }
  return *this;
}

LaneKnowledge& WarpKnowledge::lane(unsigned which) {
  lanes.resize(kWarpSize);
  with_own_view |= LaneMask::only(which);
  return lanes[which];
}

void WarpKnowledge::add_private(Clock& clock, unsigned which) const {
  for (const auto& [order, agent] :
       {std::pair(&synced, Agent::Thread), std::pair(&exchanged, Agent::ThreadReads)}) {
    for (unsigned other = 0; order->partial() && other < kWarpSize; ++other) {
      const Time time = order->between(which, other);
      if (time > std::max(synced.of_all(), order->of_all())) clock.advance(key(agent, other), time);
    }
  }
  if (!with_own_view.has(which)) return;
  clock |= lanes[which].view.known;
  for (unsigned queue = 0; queue < kQueues; ++queue)
    clock.advance(key(static_cast<Agent>(queue)), lanes[which].awaited[queue]);
}

View WarpKnowledge::pool(LaneMask present, LaneMask live) const {
  View pooled;
  std::array<Time, kQueues> awaited{};
  for (const unsigned each : present& with_own_view) {
    pooled |= lanes[each].view;
    for (unsigned queue = 0; queue < kQueues; ++queue)
      awaited[queue] = std::max(awaited[queue], lanes[each].awaited[queue]);
  }
  for (unsigned queue = 0; queue < kQueues; ++queue)
    pooled.known.advance(key(static_cast<Agent>(queue)), awaited[queue]);

  for (unsigned scope = 0; scope < kScopes; ++scope) {
    Time by_all = live && !(live - (present & with_own_view)) ? Stamp::kLatest : 0;
    for (const unsigned each : live& with_own_view) by_all = std::min(by_all, lanes[each].fenced_at[scope]);
    pooled.released[scope].advance(key(Agent::Warp), by_all);
    for (const unsigned each : present& with_own_view) {
      const Time time = lanes[each].fenced_at[scope];
      if (time > by_all) pooled.released[scope].advance(key(Agent::Thread, each), time);
    }
  }
  return pooled;
}

// Cooperative groups count on this: one lane acquires, and tells the others through a shuffle.
void WarpKnowledge::exchange(LaneMask present, LaneMask live, Time now) {
  present |= ~live;
  exchanged.synchronise(present, now);
  Clock known;
  for (const unsigned each : present& with_own_view) known |= std::exchange(lanes[each].view.known, {});
  if (present == LaneMask::all()) {
    view.known |= known;
  } else if (known) {
    for (const unsigned each : present& live) lane(each).view.known = known;
  }
}

void WarpKnowledge::synchronise(LaneMask present, LaneMask live, Time now) {
  present |= ~live;
  synced.synchronise(present, now);
  if (!(present & with_own_view)) return;
  const View pooled = pool(present, live);
  if (present != LaneMask::all()) {
    for (const unsigned each : present& live) lane(each).view = pooled;
    return;
  }
  view |= pooled;
  for (const unsigned each : with_own_view) lanes[each] = {};
  with_own_view = {};
}

}  // namespace ptxemu::race
