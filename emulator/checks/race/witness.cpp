#include "emulator/checks/race/witness.h"

#include <algorithm>

#include "emulator/common/address_map.h"
#include "emulator/machine/exec/warp.h"

namespace ptxemu::race {
namespace {

// In the order of the program, which unlike that of the run is the same every time.
bool comes_after(const Site& a, const Site& b) {
  const auto path = [](const Site& site) {
    std::vector<const Op*> ops(site.calls.rbegin(), site.calls.rend());
    ops.push_back(site.op);
    return ops;
  };
  return std::ranges::lexicographical_compare(
      path(b), path(a), {}, [](const Op* op) { return op->info->instruction->line; },
      [](const Op* op) { return op->info->instruction->line; });
}

}  // namespace

void Witness::saw_fence(uint64_t cta, Stamp stamp, const Role& role) {
  if (role.releases) attempts_[cta].releases[role.scope] = stamp;
  if (role.acquires) attempts_[cta].acquires[role.scope] = stamp;
}

void Witness::saw_strong_access(uint64_t cta, Stamp stamp, const Accessor& accessor) {
  saw_fence(cta, stamp, accessor.role);
  if (accessor.kind != AccessKind::Read) attempts_[cta].flag_set = stamp;
  if (accessor.role.polls || (accessor.role.observes && accessor.role.is_flag))
    attempts_[cta].flag_read = stamp;
}

Witness::Attempts Witness::attempts_of(uint64_t cta) const {
  const auto found = attempts_.find(cta);
  return found != attempts_.end() ? found->second : Attempts{};
}

Site Witness::site_of(Stamp stamp) const {
  const Accessor& accessor = accessors_[stamp.accessor()];
  return {launch_, accessor.op, accessor.calls, order_.cta_at(stamp.time()), stamp.warp()};
}

Side Witness::side_of(Stamp stamp) const {
  const Accessor& accessor = accessors_[stamp.accessor()];
  return {site_of(stamp), stamp.lane(), accessor.kind, accessor.role, stamp.asynchronous()};
}

void Witness::report(const AccessEvent& event, const Viewpoint& view, Stamp earlier, Stamp later,
                     uint64_t offset) {
  // Only cooperative groups' own code reaches the reserved bytes, and it counts on a shuffle to order them.
  const Object& object = event.region.object;
  if (object.space == ptx::Space::Shared && shared_offset_of(object.start) < kReservedSharedBytes) return;
  const auto [entry, fresh] =
      index_.try_emplace(std::minmax(earlier.accessor(), later.accessor()), races_.size());
  if (fresh) {
    describe(event, view, earlier, later, offset);
  } else {
    ++races_[entry->second].count;
  }
  ++reports_;
  if (roll_call_ == nullptr) return;
  roll_call_->on_race(races_[entry->second], {order_.cta_at(earlier.time()), earlier.thread()},
                      {view.warp().cta, later.thread()});
}

void Witness::describe(const AccessEvent& event, const Viewpoint& view, Stamp earlier, Stamp later,
                       uint64_t offset) {
  const Region& region = event.region;
  const auto& memory = event.op.info->memory;
  Race& race = races_.emplace_back(side_of(earlier), side_of(later), region.object,
                                   region.object.start + (offset - region.storage_offset),
                                   memory ? memory->element_bytes : 1);
  race.later.site = event.warp.site(&event.op);
  diagnose(race, view, earlier);
  race.is_reversed = comes_after(race.earlier.site, race.later.site) && race.gap != Gap::Wait;
}

void Witness::diagnose(Race& race, const Viewpoint& view, Stamp earlier) const {
  const uint64_t from = race.earlier.site.cta;
  const uint64_t to = race.later.site.cta;
  const WarpKnowledge& warp = view.warp();
  const Role& first = race.earlier.role;
  const Role& second = race.later.role;
  const bool own_warp = view.is_own_warp(earlier);
  if (race.earlier.asynchronous) {
    race.gap = Gap::Wait;
  } else if (first.strong && second.strong && !own_warp) {
    race.gap = Gap::StrongScope;
    race.clue_scope = std::min(first.scope, second.scope);
  } else if (diagnose_handoff(race, view, earlier)) {
    return;
  } else if (own_warp) {
    const auto since = [&](const LaneOrder& order, unsigned lane) {
      return order.between(lane, lane) > earlier.time();
    };
    race.gap = since(warp.met, race.later.lane) || since(warp.met, race.earlier.lane) ? Gap::WarpMask
               : since(warp.exchanged, race.later.lane)                               ? Gap::Shuffle
                                                                                      : Gap::WarpBarrier;
  } else if (from == to) {
    race.gap = Gap::CtaBarrier;
  } else {
    race.gap = race.object.allocation ? Gap::Grid : Gap::ClusterBarrier;
  }
}

// If one thread set a flag after its access, and the other has read one since, they meant to hand over.
bool Witness::diagnose_handoff(Race& race, const Viewpoint& view, Stamp earlier) const {
  const uint64_t from = race.earlier.site.cta;
  const uint64_t to = race.later.site.cta;
  const Attempts giver = attempts_of(from);
  const Attempts taker = attempts_of(to);
  const auto since = [&](Stamp stamp) {
    return stamp && stamp.time() >= earlier.time() && stamp.accessor() != earlier.accessor();
  };
  if (!since(giver.flag_set) || !since(taker.flag_read)) return false;
  // Within a block, a barrier is the likelier lack.
  const bool waited =
      accessors_[taker.flag_read.accessor()].role.waits && taker.flag_read.warp() == view.warp().index;
  if (from == to && !waited) return false;

  const auto blame = [&](Gap gap, Stamp clue, Scope scope = kCtaScope) {
    race.gap = gap;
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
  for (const Stamp flag : {giver.flag_set, taker.flag_read}) {
    const Scope scope = accessors_[flag.accessor()].role.scope;
    if (!reaches(scope)) return blame(Gap::FlagScope, flag, scope);
  }
  if (view.has_observed(earlier, race.later.lane, race.earlier.kind == AccessKind::Read)) {
    const std::optional<Scope> scope = widest(taker.acquires, taker.flag_read.time() + 1);
    return scope && !reaches(*scope) ? blame(Gap::FenceScope, taker.acquires[*scope], *scope)
                                     : blame(Gap::AcquireFence, taker.flag_read);
  }
  const std::optional<Scope> scope = widest(giver.releases, earlier.time());
  if (!scope) return blame(Gap::ReleaseFence, giver.flag_set);
  const Stamp fence = giver.releases[*scope];
  if (!reaches(*scope)) return blame(Gap::FenceScope, fence, *scope);
  return fence.time() > giver.flag_set.time() && blame(Gap::LateFence, fence);
}

}  // namespace ptxemu::race
