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

// A wait for cp.async groups before an access, with no barrier between.
const Op* wait_just_before(const Op& access) {
  for (const Op* op = &access; op-- != access.info->routine->ops.data() && !op->info->is(Opcode::Bar);) {
    if (op->info->is(Opcode::CpGroup) && op->info->has(Flag::Wait)) return op;
  }
  return nullptr;
}

}  // namespace

Site Reporter::site_of(Stamp stamp) const {
  const Accessor& accessor = accessors_[stamp.accessor()];
  return {launch_, accessor.op, accessor.calls, order_.cta_at(stamp.time()), stamp.warp()};
}

RacingAccess Reporter::access_at(Stamp stamp) const {
  const Accessor& accessor = accessors_[stamp.accessor()];
  return {site_of(stamp), stamp.lane(), accessor.kind, accessor.role, stamp.asynchronous()};
}

void Reporter::report(const AccessEvent& event, const HappensBefore& hb, Stamp earlier, Stamp later,
                      uint64_t offset, const Verdict& verdict) {
  // Only cooperative groups' own code reaches the reserved bytes, and it counts on a shuffle to order them.
  const Object& object = event.region.object;
  if (object.space == ptx::Space::Shared && shared_offset_of(object.start) < kReservedSharedBytes) return;
  const auto [entry, fresh] =
      index_.try_emplace({std::min(earlier.accessor(), later.accessor()),
                          std::max(earlier.accessor(), later.accessor()), verdict.excuse},
                         races_.size());
  if (fresh) {
    describe(event, hb, earlier, later, offset, verdict);
  } else {
    ++races_[entry->second].count;
  }
  ++reports_;
  if (listener_ == nullptr) return;
  listener_->on_race(races_[entry->second], {order_.cta_at(earlier.time()), earlier.thread()},
                     {hb.warp().cta, later.thread()});
}

void Reporter::describe(const AccessEvent& event, const HappensBefore& hb, Stamp earlier, Stamp later,
                        uint64_t offset, const Verdict& verdict) {
  const Region& region = event.region;
  const auto& memory = event.op.info->memory;
  Race& race = races_.emplace_back(access_at(earlier), access_at(later), region.object,
                                   region.object.start + (offset - region.storage_offset),
                                   memory ? memory->element_bytes : 1);
  race.later.site = event.warp.site(&event.op);
  race.excuse = verdict.excuse;
  if (verdict.missing) {
    race.missing = *verdict.missing;
    race.clue_scope = verdict.clue_scope;
    if (verdict.clue) race.clue = site_of(verdict.clue);
  } else if (!diagnose_wait(race, hb, earlier, later)) {
    diagnose(race, hb, earlier);
  }
  race.is_reversed = race.missing == MissingSync::Parity
                         ? race.later.asynchronous
                         : comes_after(race.earlier.site, race.later.site) && !race.earlier.asynchronous &&
                               race.missing != MissingSync::ProxyFence && race.missing < MissingSync::Nothing;
}

// A thread that did wait for an mbarrier, though to no effect.
bool Reporter::diagnose_wait(Race& race, const HappensBefore& hb, Stamp earlier, Stamp later) const {
  const auto blame = [&](MissingSync missing, Stamp wait) {
    race.missing = missing;
    race.clue = site_of(wait);
    return true;
  };
  const Stamp relaxed = record_.of(hb.warp().cta).relaxed_wait;
  if (relaxed && hb.has_observed(earlier, race.later.lane, race.earlier.kind == AccessKind::Read))
    return blame(MissingSync::RelaxedWait, relaxed);
  for (const auto& [copy, use] : {std::pair{earlier, later}, {later, earlier}}) {
    const Accessor& accessor = accessors_[copy.accessor()];
    if (accessor.completion != Completion::Mbarrier || accessor.kind == AccessKind::Read) continue;
    const MbarrierKnowledge* mbarrier = order_.mbarrier_of(order_.cta_at(copy.time()), accessor.channel);
    const Stamp wait = mbarrier != nullptr ? mbarrier->passed[use.warp()] : Stamp{};
    if (wait && (!mbarrier->has_completed || (copy == earlier && wait.time() >= copy.time())))
      return blame(MissingSync::Parity, wait);
  }
  return false;
}

void Reporter::diagnose(Race& race, const HappensBefore& hb, Stamp earlier) const {
  const uint64_t from = race.earlier.site.cta;
  const uint64_t to = race.later.site.cta;
  const WarpKnowledge& warp = hb.warp();
  const Role& first = race.earlier.role;
  const Role& second = race.later.role;
  const bool own_warp = hb.is_own_warp(earlier);
  // Either may have come first in this run.
  const auto is_group_copy = [](const RacingAccess& side) {
    return side.asynchronous && side.site.op->info->is(Opcode::CpAsync) &&
           !side.site.op->info->has(Flag::Bulk);
  };
  const RacingAccess& copy = race.earlier.asynchronous ? race.earlier : race.later;
  const RacingAccess& use = race.earlier.asynchronous ? race.later : race.earlier;
  const bool is_anothers = is_group_copy(copy) && from == to && (!own_warp || copy.lane != use.lane);
  const Op* wait = is_anothers && (&copy == &race.earlier || comes_after(use.site, copy.site))
                       ? wait_just_before(*use.site.op)
                       : nullptr;
  if (wait != nullptr) {
    race.missing = MissingSync::BarrierAfterWait;
    race.clue.emplace(use.site).op = wait;
  } else if (race.earlier.asynchronous) {
    race.missing = MissingSync::Wait;
  } else if (first.strong && second.strong && !own_warp &&
             !order_.within(std::min(first.scope, second.scope), from, to)) {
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
  const LatestSync& producer = record_.of(from);
  const LatestSync& consumer = record_.of(to);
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
  // A fence starts a new time, so one with the access's own came before it.
  std::array<Stamp, kScopes> releases = producer.releases;
  std::ranges::replace_if(
      releases,
      [&](Stamp stamp) {
        return stamp && stamp.time() == earlier.time() &&
               accessors_[stamp.accessor()].op->info->is(Opcode::Fence);
      },
      Stamp{});
  const std::optional<Scope> scope = widest(releases, earlier.time());
  if (!scope) return blame(MissingSync::ReleaseFence, producer.flag_set);
  const Stamp fence = producer.releases[*scope];
  if (!reaches(*scope)) return blame(MissingSync::FenceScope, fence, *scope);
  return fence.time() > producer.flag_set.time() && blame(MissingSync::LateFence, fence);
}

}  // namespace ptxemu::race
