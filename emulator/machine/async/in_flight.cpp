#include "emulator/machine/async/in_flight.h"

#include "emulator/machine/events/access_events.h"
#include "emulator/machine/exec/cluster.h"

namespace ptxemu {
namespace {

constexpr uint32_t kMostWarps = 32;

uint32_t key_of(const Cta& cta, uint32_t warp, bool bulk) {
  return (2 * cta.rank() + (bulk ? 1 : 0)) * kMostWarps + warp;
}

}  // namespace

void InFlight::reset() {
  for (auto& [key, groups] : groups_) groups.clear();
  tracked_.clear();
  ids_ = 0;
}

CopyGroups& InFlight::groups(const Cta& cta, uint32_t warp, bool bulk) {
  return groups_[key_of(cta, warp, bulk)];
}

void InFlight::finish(const Cta& cta) {
  const auto end = groups_.lower_bound(key_of(cta, kMostWarps, true));
  for (auto each = groups_.lower_bound(key_of(cta, 0, true)); each != end; ++each)
    each->second.land_before(LaneMask::all(), UINT64_MAX);
}

void InFlight::track(std::byte* mbarrier, Transaction transaction) {
  tracked_[mbarrier].queue.emplace_back(std::move(transaction));
}

void InFlight::track(std::byte* mbarrier, const LateArrival& arrival) {
  Tracked& tracked = tracked_[mbarrier];
  tracked.queue.emplace_back(arrival);
  tracked.arrivals += arrival.lanes.count();
}

void InFlight::settle(std::byte* mbarrier, bool eagerly) {
  const auto found = tracked_.find(mbarrier);
  if (found == tracked_.end()) return;
  Tracked& tracked = found->second;
  const Mbarrier first = Mbarrier::at(mbarrier);
  if (!eagerly && first.pending > tracked.arrivals) return;

  while (!tracked.queue.empty() && Mbarrier::at(mbarrier).parity == first.parity) {
    Mbarrier state = Mbarrier::at(mbarrier);
    bool used_up = true;
    if (const auto* transaction = std::get_if<Transaction>(&tracked.queue.front())) {
      transaction->copy.land();
      state.bytes -= transaction->bytes;
    } else {
      // Arrivals beyond those that this phase needs belong to the next.
      auto& arrival = std::get<LateArrival>(tracked.queue.front());
      arrival.groups->land_before(arrival.lanes, arrival.before_id);
      if (state.pending == 0) return;
      for (; arrival.lanes && state.pending != 0; --state.pending, --tracked.arrivals)
        arrival.lanes -= LaneMask::only(arrival.lanes.first());
      used_up = !arrival.lanes;
    }
    if (used_up) tracked.queue.pop_front();
    update(mbarrier, state);
  }
}

void InFlight::update(std::byte* mbarrier, Mbarrier state) {
  ++updates_;
  const bool advanced = state.advance();
  state.store(mbarrier);
  if (advanced)
    notify(BarrierCompleteEvent{BarrierCompleteEvent::Kind::Mbarrier, cluster_.cta(0), 0, 0, mbarrier});
}

const AsyncCopy* InFlight::writer_of(uint64_t address) const {
  const AsyncCopy* oldest = nullptr;
  const auto consider = [&](const AsyncCopy* copy) {
    if (copy != nullptr && (oldest == nullptr || copy->id < oldest->id)) oldest = copy;
  };
  for (const auto& [key, groups] : groups_) consider(groups.writer_of(address));
  for (const auto& [mbarrier, tracked] : tracked_) {
    for (const auto& each : tracked.queue) {
      const auto* transaction = std::get_if<Transaction>(&each);
      if (transaction != nullptr && transaction->copy.will_write(address)) consider(&transaction->copy);
    }
  }
  return oldest;
}

}  // namespace ptxemu
