// The PTX memory model's causality order, as one launch builds it up.
//
// PTX ISA, "Memory Consistency Model": "Release and Acquire Patterns", "Memory synchronization" and
// "Causality Order". It is wider than the manual's where a device is, and common code counts on it:
//  - A thread that has exited has arrived at every later barrier that would have waited for it.
//  - A fence and the strong access that goes with it may be different threads', with a barrier between.
//  - What one lane has acquired, a shuffle or a vote passes on to the others.
//  - An atomic counter acquires, in the last block to add to it: see Order::signal.
//  - Reads need no fence: see Order::signal_reads.
//  - An mbarrier orders whatever its scope, and across proxies. Comparison::check_ordered_write sees to both.
#pragma once

#include <memory>
#include <unordered_map>
#include <vector>

#include "emulator/checks/race/accessors.h"
#include "emulator/checks/race/knowledge.h"

namespace ptxemu::race {

class Order;

// Tells which earlier accesses to one kind of memory the lanes of a warp are ordered after. It is good
// until the next synchronisation.
class HappensBefore {
 public:
  bool knows(Stamp stamp, unsigned lane, bool is_read) const {
    if (stamp.bits - own_from_ < before_barrier_span_ || !stamp) return true;
    if (stamp.bits - own_from_ < Stamp::kAsynchronous - own_from_) {
      if (stamp.warp() == warp_->index &&
          (stamp.lane() == lane || stamp.time() < (is_read ? reads_before_ : synced_before_)))
        return true;
      if (!has_clocks_) return false;
    } else if (isolated_ && !stamp.asynchronous()) {
      return false;
    }
    return name_of(stamp, is_read) == last_known_ || knows_from_clocks(stamp, lane, is_read);
  }
  // Whether the lane would know of it, if only it had made an acquiring fence as wide as the GPU.
  bool has_observed(Stamp stamp, unsigned lane, bool is_read) const;
  bool is_alike_for_all_lanes() const { return !warp_->with_own_view && !warp_->synced.partial(); }
  bool is_own_cta(Stamp stamp) const;
  bool is_before_barrier(Stamp stamp) const { return stamp.time() < cta_->last_barrier; }
  bool is_stale(Stamp stamp) const { return stamp.time() < stale_before_; }
  bool is_own_warp(Stamp stamp) const { return stamp.warp() == warp_->index && is_own_cta(stamp); }
  bool has_polled_since(Stamp stamp, unsigned lane) const {
    return !warp_->polled_at.empty() && warp_->polled_at[lane] >= stamp.time();
  }
  const WarpKnowledge& warp() const { return *warp_; }

 private:
  friend class Order;

  static uint64_t name_of(Stamp stamp, bool is_read) {
    return stamp.bits / kWarpSize * 2 + (is_read ? 1 : 0);
  }
  bool knows_from_clocks(Stamp stamp, unsigned lane, bool is_read) const;
  Agent queue_of(Stamp stamp) const;
  bool holds(const Clock& clock, uint64_t cta, Stamp stamp, bool is_read, bool by_thread) const;

  uint64_t own_from_ = 0;             // stamps from here on are the CTA's own
  uint64_t before_barrier_span_ = 0;  // and so many of them are from before its last barrier
  Time synced_before_ = 0;
  Time reads_before_ = 0;
  Time stale_before_ = 0;    // shared memory was another CTA's then
  bool has_clocks_ = false;  // the warp knows more than the above
  bool isolated_ = false;    // earlier stamps are other CTAs', of which it knows nothing
  const Order* order_ = nullptr;
  const CtaKnowledge* cta_ = nullptr;
  const WarpKnowledge* warp_ = nullptr;
  // Neighbouring cells mostly differ only in their lanes.
  mutable uint64_t unknown_warp_ = 0;
  mutable uint64_t last_known_ = 0;
};

class Order {
 public:
  Order(const LaunchConfig& config, const Accessors& accessors);
  ~Order() { Clock::forget_joins(); }
  Order(const Order&) = delete;
  Order& operator=(const Order&) = delete;

  void start(const Cta& cta);
  void end(const Cta& cta);
  // The CTA that is running, which all the calls below are about.
  CtaKnowledge& enter(const Cta& cta) { return &cta == running_key_ ? *running_ : switch_to(cta); }

  Time now() const { return now_; }
  bool has_clusters() const { return cluster_ctas_ > 1; }
  Time last_cluster_barrier() const { return running_->cluster->last_barrier; }
  Time last_proxy_fence(bool shared) const {
    return shared ? running_->cluster->last_proxy_fence : last_proxy_fence_;
  }
  // That copies complete on. Null if there is none, or their CTA has gone.
  const MbarrierKnowledge* mbarrier_of(uint64_t cta, uint32_t channel) const;
  uint64_t cta_at(Time time) const;
  bool within(Scope scope, uint64_t cta, uint64_t other) const;
  HappensBefore happens_before(uint32_t warp, bool shared) const;

  void synchronise(const SyncEvent& event, Stamp stamp);
  void open(const BarrierCompleteEvent& event);
  void synchronise_warp(const Warp& warp);
  // A strong access, after it has been checked. What it writes matters only if it is `observable`.
  void signal(const AccessEvent& event, const Role& role, bool observable);
  // A copy that completes on an mbarrier is being issued. Returns the channel that tells its accesses apart.
  uint32_t bind_to_mbarrier(const AccessEvent& event);

 private:
  friend class HappensBefore;

  struct TimeSlice {
    Time from;
    uint64_t cta;
  };
  struct Issue {
    const Op* op = nullptr;
    const void* mbarrier = nullptr;
    Stamp when;
    uint32_t channel = 0;
  };

  CtaKnowledge& switch_to(const Cta& cta);
  uint64_t cluster_of(uint64_t cta) const;
  Scope effective(Scope scope) const { return scope == kClusterScope && !has_clusters() ? kCtaScope : scope; }

  Clock common_knowledge(const WarpKnowledge& warp) const;
  View release(const WarpKnowledge& warp, LaneMask lanes, LaneMask live, bool fenced_only = false);
  Clock fenced(const WarpKnowledge& warp, unsigned lane, Scope scope) const;
  void fence(WarpKnowledge& warp, const SyncEvent& event);
  void arrive(WarpKnowledge& warp, const SyncEvent& event);
  void open_barrier(CtaKnowledge& cta, uint32_t number, uint32_t waiting);
  void leave(WarpKnowledge& warp);
  void pass_mbarrier(WarpKnowledge& warp, const SyncEvent& event, Stamp stamp);
  void read_signal(WarpKnowledge& warp, unsigned lane, const void* word, Scope scope,
                   unsigned acquired_scopes);
  void write_signal(const WarpKnowledge& warp, unsigned lane, const void* word, Scope scope,
                    const Clock& released);
  void signal_reads(const AccessEvent& event, const Role& role);
  Signals& signals(unsigned scope);

  const Accessors& accessors_;
  Dim3 grid_;
  Dim3 cluster_;
  uint64_t cluster_ctas_;
  uint32_t warps_;
  Time now_ = 1;
  std::vector<TimeSlice> slices_;
  std::unordered_map<const Cta*, CtaKnowledge> ctas_;
  std::unordered_map<uint64_t, std::shared_ptr<ClusterKnowledge>> clusters_;
  const Cta* running_key_ = nullptr;
  CtaKnowledge* running_ = nullptr;
  Signals signals_;
  Signals reads_over_;
  Clock grid_arrivals_;
  Time last_proxy_fence_ = 0;
  bool any_fence_ = false;
  bool any_signal_ = false;
  Issue last_issue_;
  mutable size_t last_slice_found_ = 0;
};

}  // namespace ptxemu::race
