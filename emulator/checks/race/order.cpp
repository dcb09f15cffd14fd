// CTAs, barriers, fences and asynchronous copies. Strong accesses are in signals.cpp.
#include "emulator/checks/race/order.h"

#include <algorithm>

#include "emulator/machine/exec/cta.h"
#include "support/bits.h"

namespace ptxemu::race {
namespace {

constexpr size_t kGroupsRemembered = 256;

void acquire(WarpKnowledge& warp, LaneMask lanes, LaneMask live, const View& view) {
  if (!(live - lanes)) {
    warp.view |= view;
    return;
  }
  for (const unsigned lane : lanes) warp.lane(lane).view |= view;
}

void commit(std::vector<CommittedGroup>& groups, LaneMask lanes, Time now) {
  if (groups.size() == 2 * kGroupsRemembered)
    groups.erase(groups.begin(), groups.begin() + kGroupsRemembered);
  groups.push_back({now, lanes});
}

// When the lane committed the newest of its groups but `pending`.
Time commit_time(const std::vector<CommittedGroup>& groups, unsigned lane, uint32_t pending) {
  for (size_t index = groups.size(); index-- != 0;) {
    if (groups[index].lanes.has(lane) && pending-- == 0) return groups[index].time;
  }
  return groups.size() >= kGroupsRemembered ? groups.front().time : 0;
}

void await(WarpKnowledge& warp, const SyncEvent& event, Agent queue) {
  for (const unsigned lane : event.lanes) {
    Time& awaited = warp.lane(lane).awaited[static_cast<size_t>(queue)];
    awaited = std::max(awaited, commit_time(warp.groups[queue == Agent::Copies     ? 0
                                                        : queue == Agent::Products ? 2
                                                                                   : 1],
                                            lane, event.number));
  }
}

}  // namespace

Order::Order(const LaunchConfig& config, const Accessors& accessors)
    : accessors_(accessors),
      grid_(config.grid),
      cluster_(config.cluster.value_or(Dim3{})),
      cluster_ctas_(cluster_.count()),
      warps_(align_up<uint64_t>(config.block.count(), kWarpSize) / kWarpSize) {}

// ---- CTAs ----

uint64_t Order::cluster_of(uint64_t cta) const {
  if (!has_clusters()) return cta;
  const Dim3 id = grid_.at(cta);
  return (uint64_t{id.z / cluster_.z} * grid_.y + id.y / cluster_.y) * grid_.x + id.x / cluster_.x;
}

bool Order::within(Scope scope, uint64_t cta, uint64_t other) const {
  return scope == kGpuScope || cta == other ||
         (scope == kClusterScope && cluster_of(cta) == cluster_of(other));
}

void Order::start(const Cta& cta) {
  CtaKnowledge& fresh = ctas_[&cta] = {};
  fresh.index = cta.index();
  fresh.last_barrier = ++now_;
  fresh.live_warps = low_bits(warps_);
  fresh.warps.resize(warps_);
  for (uint32_t index = 0; index < warps_; ++index) {
    fresh.warps[index].cta = fresh.index;
    fresh.warps[index].index = index;
  }
  std::shared_ptr<ClusterKnowledge>& cluster = clusters_[cluster_of(fresh.index)];
  if (!cluster) cluster = std::make_shared<ClusterKnowledge>(ClusterKnowledge{.start = now_});
  fresh.cluster = cluster;
  running_key_ = nullptr;
}

void Order::end(const Cta& cta) {
  ctas_.erase(&cta);
  const auto cluster = clusters_.find(cluster_of(cta.index()));
  if (cluster != clusters_.end() && cluster->second.use_count() == 1) clusters_.erase(cluster);
  running_key_ = nullptr;
}

CtaKnowledge& Order::switch_to(const Cta& cta) {
  running_key_ = &cta;
  running_ = &ctas_.at(&cta);
  if (slices_.empty() || slices_.back().cta != running_->index) {
    slices_.push_back({++now_, running_->index});
    ++running_->slices;
  }
  return *running_;
}

uint64_t Order::cta_at(Time time) const {
  const size_t last = last_slice_found_;
  if (time < slices_[last].from || (last + 1 < slices_.size() && time >= slices_[last + 1].from))
    last_slice_found_ = std::ranges::upper_bound(slices_, time, {}, &TimeSlice::from) - slices_.begin() - 1;
  return slices_[last_slice_found_].cta;
}

// ---- Releasing ----

Clock Order::common_knowledge(const WarpKnowledge& warp) const {
  Clock known = running_->view.known;
  known |= warp.view.known;
  known.advance(agent_key(warp.cta, Agent::Cta), running_->last_barrier);
  const Time synced = warp.synced.of_all();
  if (synced > running_->last_barrier) known.advance(warp.key(Agent::Warp), synced);
  if (warp.exchanged.of_all() > std::max(synced, running_->last_barrier))
    known.advance(warp.key(Agent::WarpReads), warp.exchanged.of_all());
  return known;
}

Clock Order::fenced(const WarpKnowledge& warp, unsigned lane, Scope scope) const {
  Clock clock = running_->view.released[scope];
  clock |= warp.view.released[scope];
  if (warp.with_own_view.has(lane)) {
    clock |= warp.lanes[lane].view.released[scope];
    clock.advance(warp.key(Agent::Thread, lane), warp.lanes[lane].fenced_at[scope]);
  }
  return clock;
}

// What the lanes hand over when they arrive at an mbarrier or at the cluster's barrier.
View Order::release(const WarpKnowledge& warp, LaneMask lanes, LaneMask live, bool fenced_only) {
  View view;
  if (fenced_only) {
    for (const unsigned lane : lanes) view.known |= fenced(warp, lane, effective(kClusterScope));
    return view;
  }
  ++now_;
  view.known = common_knowledge(warp);
  const bool whole = !(live - lanes);
  if (whole) view.known.advance(warp.key(Agent::Warp), now_);
  for (const unsigned lane : whole ? lanes& warp.with_own_view : lanes) {
    warp.add_private(view.known, lane);
    if (!whole) view.known.advance(warp.key(Agent::Thread, lane), now_);
  }
  if (any_fence_) {
    for (const unsigned lane : lanes) view.released[kGpuScope] |= fenced(warp, lane, kGpuScope);
  }
  return view;
}

void Order::fence(WarpKnowledge& warp, const SyncEvent& event) {
  const Role role = role_of_fence(*event.op->info);
  const Scope scope = effective(role.scope);
  if (role.acquires) {
    View seen;
    for (unsigned each = 0; each <= scope; ++each) {
      seen.known |= running_->view.observed[each];
      seen.known |= warp.view.observed[each];
      for (const unsigned lane : event.lanes& warp.with_own_view) {
        View& own = warp.lanes[lane].view;
        own.known |= std::exchange(own.observed[each], {});
      }
    }
    if (seen.known) acquire(warp, event.lanes, event.warp.live(), seen);
  }
  if (!role.releases) return;
  any_fence_ = true;
  ++now_;
  const Clock common = common_knowledge(warp);
  for (const unsigned lane : event.lanes) {
    Clock known = common;
    warp.add_private(known, lane);
    LaneKnowledge& own = warp.lane(lane);
    std::fill_n(own.view.released.begin(), scope + 1, known);
    std::fill_n(own.fenced_at.begin(), scope + 1, now_);
  }
}

// ---- Barriers ----

void Order::synchronise_warp(const Warp& warp) {
  running_->warps[warp.index()].synchronise(LaneMask::all(), warp.live(), ++now_);
}

void Order::arrive(WarpKnowledge& warp, const SyncEvent& event) {
  synchronise_warp(event.warp);
  if (event.number >= running_->barriers.size()) running_->barriers.resize(event.number + 1);
  BarrierKnowledge& barrier = running_->barriers[event.number];
  barrier.expected_warps = event.warp.paths().front().barrier.threads / kWarpSize;
  barrier.arrived |= warp.view;
  barrier.warps.emplace_back(warp.index, now_);
}

void Order::open_barrier(CtaKnowledge& cta, uint32_t number, uint32_t waiting) {
  BarrierKnowledge& barrier = cta.barriers.at(number);
  // Warps that have exited count only if the barrier would have waited for them.
  const bool has_its_count =
      barrier.warps.size() == barrier.expected_warps && barrier.expected_warps != warps_;
  if ((cta.live_warps & ~waiting) == 0 && !has_its_count) {
    cta.view |= cta.of_exited;
    cta.last_barrier = ++now_;
    cta.view |= barrier.arrived;
    cta.of_exited = {};
    cta.reads_over = cta.reads_signalled;
    for (const unsigned warp : LaneMask{waiting}) cta.warps[warp].view = {};
  } else {
    for (const auto& [warp, time] : barrier.warps)
      barrier.arrived.known.advance(cta.warps[warp].key(Agent::Warp), time);
    for (const unsigned warp : LaneMask{waiting}) cta.warps[warp].view |= barrier.arrived;
  }
  barrier.arrived = {};
  barrier.warps.clear();
}

void Order::leave(WarpKnowledge& warp) {
  running_->live_warps &= ~(1U << warp.index);
  if (running_->live_warps == 0 && !has_clusters()) return;
  warp.synchronise(LaneMask::all(), {}, now_);
  running_->of_exited |= warp.view;
  if (has_clusters()) running_->cluster->arrived |= release(warp, LaneMask::all(), {});
}

void Order::open(const BarrierCompleteEvent& event) {
  if (event.kind == BarrierCompleteEvent::Kind::Barrier)
    return open_barrier(ctas_.at(&event.cta), event.number, event.waiting);
  const auto found = clusters_.find(cluster_of(event.cta.index()));
  if (found == clusters_.end()) return;
  ClusterKnowledge& cluster = *found->second;
  if (event.kind == BarrierCompleteEvent::Kind::Cluster) {
    cluster.completed = cluster.arrived;
    cluster.last_barrier = ++now_;
    return;
  }
  MbarrierKnowledge& mbarrier = cluster.mbarriers[event.mbarrier];
  for (const uint64_t agent : std::exchange(mbarrier.copies, {}))
    mbarrier.arrived.known.advance(agent, ++now_);
  mbarrier.completed = mbarrier.arrived;
  mbarrier.has_completed = true;
  mbarrier.passed = {};
}

// ---- Asynchronous copies ----

uint32_t Order::bind_to_mbarrier(const AccessEvent& event) {
  const WarpKnowledge& warp = running_->warps[event.warp.index()];
  const auto when = [&] { return Stamp::of(now_, 0, warp.index).in_lane(event.lanes.first()); };
  if (last_issue_.op == &event.op && last_issue_.mbarrier == event.mbarrier && last_issue_.when == when())
    return last_issue_.channel;

  std::vector<const void*>& channels = running_->channels;
  const size_t index = std::ranges::find(channels, event.mbarrier) - channels.begin();
  if (index == channels.size()) channels.push_back(event.mbarrier);
  const uint32_t channel = index % kMostChannels;
  MbarrierKnowledge& mbarrier = running_->cluster->mbarriers[event.mbarrier];
  const uint64_t agent = agent_key(warp.cta, Agent::Mbarrier, channel);
  if (std::ranges::find(mbarrier.copies, agent) == mbarrier.copies.end()) mbarrier.copies.push_back(agent);
  mbarrier.arrived |= release(warp, event.lanes, event.warp.live());
  last_issue_ = {&event.op, event.mbarrier, when(), channel};
  return channel;
}

const MbarrierKnowledge* Order::mbarrier_of(uint64_t cta, uint32_t channel) const {
  if (cta != running_->index || channel >= running_->channels.size()) return nullptr;
  const auto found = running_->cluster->mbarriers.find(running_->channels[channel]);
  return found != running_->cluster->mbarriers.end() ? &found->second : nullptr;
}

// A relaxed wait only observes, as a relaxed load does.
void Order::pass_mbarrier(WarpKnowledge& warp, const SyncEvent& event, Stamp stamp) {
  MbarrierKnowledge& mbarrier = running_->cluster->mbarriers[event.mbarrier];
  mbarrier.passed[warp.index] = stamp;
  if (event.op->info->order != MemoryOrder::Relaxed)
    return acquire(warp, event.lanes, event.warp.live(), mbarrier.completed);
  View seen = mbarrier.completed;
  seen.observed[kCtaScope] |= std::exchange(seen.known, {});
  acquire(warp, event.lanes, event.warp.live(), seen);
}

void Order::synchronise(const SyncEvent& event, Stamp stamp) {
  using Kind = SyncEvent::Kind;
  WarpKnowledge& warp = running_->warps[event.warp.index()];
  ClusterKnowledge& cluster = *running_->cluster;
  const LaneMask live = event.warp.live();
  const auto relaxed = [&] {
    return event.op->info->order == MemoryOrder::Relaxed && !event.op->info->is(Opcode::RedAsync);
  };
  switch (event.kind) {
    case Kind::WarpBarrier: return warp.synchronise(event.lanes, live, ++now_);
    case Kind::Exchange: return warp.exchange(event.lanes, live, ++now_);
    case Kind::Fence: return fence(warp, event);
    case Kind::ProxyFence: cluster.last_proxy_fence = last_proxy_fence_ = ++now_; return;
    case Kind::BarrierArrive: return arrive(warp, event);
    case Kind::Exit: return leave(warp);
    case Kind::ClusterArrive: cluster.arrived |= release(warp, event.lanes, live, relaxed()); return;
    case Kind::ClusterPass: return acquire(warp, event.lanes, live, cluster.completed);
    case Kind::CommitCopies: return commit(warp.groups[0], event.lanes, ++now_);
    case Kind::CommitBulk: return commit(warp.groups[1], event.lanes, ++now_);
    case Kind::AwaitCopies: return await(warp, event, Agent::Copies);
    case Kind::AwaitBulk:
      await(warp, event, Agent::BulkReads);
      if (!event.op->info->has(Flag::Read)) await(warp, event, Agent::BulkWrites);
      return;
    case Kind::CommitProducts: return commit(warp.groups[2], event.lanes, ++now_);
    case Kind::AwaitProducts: return await(warp, event, Agent::Products);
    case Kind::MbarrierInit: cluster.mbarriers[event.mbarrier] = {}; return;
    case Kind::MbarrierArrive:
      cluster.mbarriers[event.mbarrier].arrived |= release(warp, event.lanes, live, relaxed());
      return;
    case Kind::MbarrierArriveCopies:
    case Kind::MbarrierArriveProducts: {
      View& arrived = cluster.mbarriers[event.mbarrier].arrived;
      arrived |= release(warp, event.lanes, live);
      return arrived.known.advance(
          warp.key(event.kind == Kind::MbarrierArriveCopies ? Agent::Copies : Agent::Products), now_);
    }
    case Kind::MbarrierPass: return pass_mbarrier(warp, event, stamp);
  }
}

}  // namespace ptxemu::race
