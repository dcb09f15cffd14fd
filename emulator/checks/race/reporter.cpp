#include "emulator/checks/race/reporter.h"

#include <algorithm>

#include "emulator/common/address_map.h"
#include "emulator/machine/exec/warp.h"

namespace ptxemu::race {
namespace {

// In the order of the program, which unlike that of the run is the same every time.
bool comes_after(const Site& a, const Site& b) {
  return std::ranges::lexicographical_compare(
      b.path(), a.path(), {}, [](const Op* op) { return op->info->instruction->line; },
      [](const Op* op) { return op->info->instruction->line; });
}

}  // namespace

void Reporter::saw_fence(uint64_t cta, Stamp stamp, const Role& role) {
  if (role.releases) latest_sync_[cta].releases[role.scope] = stamp;
  if (role.acquires) latest_sync_[cta].acquires[role.scope] = stamp;
}

void Reporter::saw_strong_access(uint64_t cta, Stamp stamp, const Accessor& accessor) {
  saw_fence(cta, stamp, accessor.role);
  if (accessor.kind != AccessKind::Read) latest_sync_[cta].flag_set = stamp;
  if (accessor.role.polls || (accessor.role.observes && accessor.role.is_flag))
    latest_sync_[cta].flag_read = stamp;
}

Reporter::LatestSync Reporter::latest_sync_of(uint64_t cta) const {
  const auto found = latest_sync_.find(cta);
  return found != latest_sync_.end() ? found->second : LatestSync{};
}

Site Reporter::site_of(Stamp stamp) const {
  const Accessor& accessor = accessors_[stamp.accessor()];
  return {launch_, accessor.op, accessor.calls, order_.cta_at(stamp.time()), stamp.warp()};
}

RacingAccess Reporter::access_at(Stamp stamp) const {
  const Accessor& accessor = accessors_[stamp.accessor()];
  return {site_of(stamp), stamp.lane(), accessor.kind, accessor.role, stamp.asynchronous()};
}

void Reporter::report(const AccessEvent& event, const HappensBefore& hb, Stamp earlier, Stamp later,
                      uint64_t offset) {
  // Only cooperative groups' own code reaches the reserved bytes, and it counts on a shuffle to order them.
  const Object& object = event.region.object;
  if (object.space == ptx::Space::Shared && shared_offset_of(object.start) < kReservedSharedBytes) return;
  const auto [entry, fresh] =
      index_.try_emplace(std::minmax(earlier.accessor(), later.accessor()), races_.size());
  if (fresh) {
    describe(event, hb, earlier, later, offset);
  } else {
    ++races_[entry->second].count;
  }
  ++reports_;
  if (listener_ == nullptr) return;
  listener_->on_race(races_[entry->second], {order_.cta_at(earlier.time()), earlier.thread()},
                     {hb.warp().cta, later.thread()});
}

void Reporter::describe(const AccessEvent& event, const HappensBefore& hb, Stamp earlier, Stamp later,
                        uint64_t offset) {
  const Region& region = event.region;
  const auto& memory = event.op.info->memory;
  Race& race = races_.emplace_back(access_at(earlier), access_at(later), region.object,
                                   region.object.start + (offset - region.storage_offset),
                                   memory ? memory->element_bytes : 1);
  race.later.site = event.warp.site(&event.op);
  diagnose(race, hb, earlier);
  race.is_reversed = comes_after(race.earlier.site, race.later.site) && race.missing != MissingSync::Wait;
}

void Reporter::diagnose(Race& race, const HappensBefore& hb, Stamp earlier) const {
  const uint64_t from = race.earlier.site.cta;
  const uint64_t to = race.later.site.cta;
  const WarpKnowledge& warp = hb.warp();
  const Role& first = race.earlier.role;
  const Role& second = race.later.role;
  const bool own_warp = hb.is_own_warp(earlier);
  if (race.earlier.asynchronous) {
    race.missing = MissingSync::Wait;
  } else if (first.strong && second.strong && !own_warp) {
    race.missing = MissingSync::StrongScope;
    race.clue_scope = std::min(first.scope, second.scope);
  } else if (diagnose_handoff(race, hb, earlier)) {
    return;
  } else if (own_warp) {
    const auto since = [&](const LaneOrder& order, unsigned lane) {
      return order.between(lane, lane) > earlier.time();
    };
    race.missing = since(warp.synced, race.later.lane) || since(warp.synced, race.earlier.lane)
                       ? MissingSync::WarpMask
                   : since(warp.exchanged, race.later.lane) ? MissingSync::Shuffle
                                                            : MissingSync::WarpBarrier;
  } else if (from == to) {
    race.missing = MissingSync::CtaBarrier;
  } else {
    race.missing = race.object.allocation ? MissingSync::Grid : MissingSync::ClusterBarrier;
  }
}

// If one thread set a flag after its access, and the other has read one since, they meant to hand over.
bool Reporter::diagnose_handoff(Race& race, const HappensBefore& hb, Stamp earlier) const {
  const uint64_t from = race.earlier.site.cta;
  const uint64_t to = race.later.site.cta;
  const LatestSync producer = latest_sync_of(from);
  const LatestSync consumer = latest_sync_of(to);
  const auto since = [&](Stamp stamp) {
    return stamp && stamp.time() >= earlier.time() && stamp.accessor() != earlier.accessor();
  };
  if (!since(producer.flag_set) || !since(consumer.flag_read)) return false;
  // Within a block, a barrier is the likelier lack.
  const bool waited =
      accessors_[consumer.flag_read.accessor()].role.waits && consumer.flag_read.warp() == hb.warp().index;
  if (from == to && !waited) return false;

  const auto blame = [&](MissingSync missing, Stamp clue, Scope scope = kCtaScope) {
    race.missing = missing;
    race.clue = site_of(clue);
    race.clue_scope = scope;
    return true;
  };
  const auto reaches = [&](Scope scope) { return order_.within(scope, from, to); };
  const auto widest = [&](const std::array<Stamp, kScopes>& fences, Time from_time) -> std::optional<Scope> {
    for (const Scope scope : {kGpuScope, kClusterScope, kCtaScope}) {
      if (since(fences[scope]) && fences[scope].time() >= from_time) return scope;
    }
    return std::nullopt;
  };
  for (const Stamp flag : {producer.flag_set, consumer.flag_read}) {
    const Scope scope = accessors_[flag.accessor()].role.scope;
    if (!reaches(scope)) return blame(MissingSync::FlagScope, flag, scope);
  }
  if (hb.has_observed(earlier, race.later.lane, race.earlier.kind == AccessKind::Read)) {
    const std::optional<Scope> scope = widest(consumer.acquires, consumer.flag_read.time() + 1);
    return scope && !reaches(*scope) ? blame(MissingSync::FenceScope, consumer.acquires[*scope], *scope)
                                     : blame(MissingSync::AcquireFence, consumer.flag_read);
  }
  const std::optional<Scope> scope = widest(producer.releases, earlier.time());
  if (!scope) return blame(MissingSync::ReleaseFence, producer.flag_set);
  const Stamp fence = producer.releases[*scope];
  if (!reaches(*scope)) return blame(MissingSync::FenceScope, fence, *scope);
  return fence.time() > producer.flag_set.time() && blame(MissingSync::LateFence, fence);
}

}  // namespace ptxemu::race
