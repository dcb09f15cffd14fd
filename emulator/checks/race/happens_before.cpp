// Whether one access is ordered before another.
#include <algorithm>

#include "emulator/checks/race/order.h"

namespace ptxemu::race {

HappensBefore Order::happens_before(uint32_t warp, bool shared) const {
  HappensBefore view;
  view.order_ = this;
  view.cta_ = running_;
  view.warp_ = &running_->warps[warp];
  const WarpKnowledge& own = *view.warp_;

  const Time own_from = shared && !has_clusters() ? 0 : slices_.back().from;
  view.own_from_ = Stamp::of(own_from, 0, 0).bits;
  view.before_barrier_span_ = Stamp::of(std::max(running_->last_barrier, own_from) - own_from, 0, 0).bits;
  view.synced_before_ = own.synced.of_all();
  view.reads_before_ = std::max(own.synced.of_all(), own.exchanged.of_all());
  view.stale_before_ = shared ? running_->cluster->start : 0;
  view.has_clocks_ = running_->view.known || running_->reads_over || own.view.known || own.with_own_view ||
                     own.synced.partial() || own.exchanged.partial();
  view.isolated_ = !shared && !view.has_clocks_ && running_->slices == 1;
  return view;
}

bool HappensBefore::is_own_cta(Stamp stamp) const {
  return stamp.time() >= stale_before_ && order_->cta_at(stamp.time()) == cta_->index;
}

Agent HappensBefore::queue_of(Stamp stamp) const {
  const Accessor& accessor = order_->accessors_[stamp.accessor()];
  if (accessor.completion == Completion::Mbarrier) return Agent::Mbarrier;
  if (accessor.completion == Completion::CopyGroup) return Agent::Copies;
  if (accessor.completion == Completion::ProductGroup) return Agent::Products;
  return accessor.kind == AccessKind::Read ? Agent::BulkReads : Agent::BulkWrites;
}

// Looks at the entries of the stamp's own thread, or at all the others that might cover it.
bool HappensBefore::holds(const Clock& clock, uint64_t cta, Stamp stamp, bool is_read, bool by_thread) const {
  if (!clock) return false;
  const auto covers = [&](Agent agent, uint32_t index) {
    return stamp.time() < clock.at(agent_key(cta, agent, index));
  };
  if (stamp.asynchronous()) {
    const Agent queue = queue_of(stamp);
    return !by_thread && covers(queue, queue == Agent::Mbarrier ? order_->accessors_[stamp.accessor()].channel
                                                                : stamp.warp());
  }
  if (by_thread)
    return covers(Agent::Thread, stamp.thread()) || (is_read && covers(Agent::ThreadReads, stamp.thread()));
  return covers(Agent::Warp, stamp.warp()) || covers(Agent::Cta, 0) ||
         (is_read && covers(Agent::WarpReads, stamp.warp()));
}

bool HappensBefore::knows_from_clocks(Stamp stamp, unsigned lane, bool is_read) const {
  const uint64_t whole_warp = stamp.bits / kWarpSize;
  if (stamp.time() < stale_before_) return true;
  const uint64_t name = name_of(stamp, is_read);
  uint64_t& remembered = warp_->surely_known[name * 0x9e37'79b9'7f4a'7c15 >> 59];
  if (remembered == name) {
    last_known_ = name;
    return true;
  }
  const uint64_t cta = order_->cta_at(stamp.time());
  const bool own_cta = cta == cta_->index;
  if (whole_warp != unknown_warp_) {
    const bool known = (own_cta && !stamp.asynchronous() && stamp.time() < cta_->last_barrier) ||
                       (is_read && !stamp.asynchronous() &&
                        stamp.time() < cta_->reads_over.at(agent_key(cta, Agent::Cta))) ||
                       holds(warp_->view.known, cta, stamp, is_read, false) ||
                       holds(cta_->view.known, cta, stamp, is_read, false);
    if (known) {
      remembered = name;
      return true;
    }
    unknown_warp_ = whole_warp;
  }

  const LaneKnowledge* own = warp_->with_own_view.has(lane) ? &warp_->lanes[lane] : nullptr;
  if (own_cta && stamp.warp() == warp_->index) {
    if (!stamp.asynchronous()) {
      if (stamp.lane() == lane || stamp.time() < warp_->synced.between(lane, stamp.lane()) ||
          (is_read && stamp.time() < warp_->exchanged.between(lane, stamp.lane()))) {
        return true;
      }
    } else if (const auto queue = static_cast<size_t>(queue_of(stamp)); own != nullptr && queue < kQueues) {
      if (stamp.lane() == lane && stamp.time() < own->awaited[queue]) return true;
    }
  }
  if (holds(warp_->view.known, cta, stamp, is_read, true) ||
      holds(cta_->view.known, cta, stamp, is_read, true))
    return true;
  return own != nullptr && (holds(own->view.known, cta, stamp, is_read, false) ||
                            holds(own->view.known, cta, stamp, is_read, true));
}

bool HappensBefore::has_observed(Stamp stamp, unsigned lane, bool is_read) const {
  const uint64_t cta = order_->cta_at(stamp.time());
  const auto in = [&](const View& view) {
    return std::ranges::any_of(view.observed, [&](const Clock& clock) {
      return holds(clock, cta, stamp, is_read, false) || holds(clock, cta, stamp, is_read, true);
    });
  };
  return in(cta_->view) || in(warp_->view) || (warp_->with_own_view.has(lane) && in(warp_->lanes[lane].view));
}

}  // namespace ptxemu::race
