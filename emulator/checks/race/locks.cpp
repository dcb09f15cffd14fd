#include "emulator/checks/race/locks.h"

#include <algorithm>
#include <cstring>

#include "emulator/machine/exec/cta.h"

namespace ptxemu::race {
namespace {

constexpr size_t kMostUses = 4;

const std::byte* host_of(const AccessEvent& event, unsigned lane) {
  return event.region.storage->data() + event.offset_of(lane);
}

// Calls `visit(lane, held)` for those of the lanes that hold a lock.
template <class Table, class Visit>
void for_each_holder(Table& table, const Warp& warp, LaneMask lanes, Visit visit) {
  const auto cta = table.empty() ? table.end() : table.find(warp.cta().index());
  for (const unsigned lane : cta != table.end() && !cta->second.empty() ? lanes : LaneMask{}) {
    const auto held = cta->second.find(warp.index() * kWarpSize + lane);
    if (held != cta->second.end()) visit(lane, held->second);
  }
}

}  // namespace

LaneMask Locks::holders(const Warp& warp) const {
  LaneMask lanes;
  for_each_holder(held_, warp, warp.active(),
                  [&](unsigned lane, const Held&) { lanes |= LaneMask::only(lane); });
  return lanes;
}

void Locks::check(const AccessEvent& event, Stamp stamp) {
  if (event.kind == AccessKind::Update) return;
  const bool writes = event.kind == AccessKind::Write;
  const uint64_t cta = event.warp.cta().index();
  for_each_holder(held_, event.warp, event.lanes, [&](unsigned lane, Held& held) {
    const std::byte* host = host_of(event, lane);
    if (host == held.word) return;
    if (held.entry.acquired != kGpuScope && held.uses.size() < kMostUses)
      held.uses.push_back({host, stamp.in_lane(lane), writes, held.entry});
    const auto left = left_.find(held.word);
    if (left == left_.end()) return;
    const HappensBefore hb = order_.happens_before(event.warp.index(), !event.region.object.allocation);
    for (const Use& use : left->second) {
      const uint64_t other = order_.cta_at(use.stamp.time());
      const bool is_apart =
          other == cta ? use.stamp.thread() == stamp.in_lane(lane).thread() || hb.is_before_barrier(use.stamp)
                       : !event.region.object.allocation && !order_.within(kClusterScope, other, cta);
      const std::optional<Scope> scope = use.entry.acquired;
      if (use.host != host || !(writes || use.writes) || is_apart ||
          (scope && order_.within(*scope, other, cta)))
        continue;
      reporter_.report(event, hb, use.stamp, stamp.in_lane(lane), event.offset_of(lane),
                       scope ? Verdict{MissingSync::FenceScope, use.entry.fence, *scope}
                             : Verdict{MissingSync::AcquireFence, use.entry.taken});
    }
  });
}

void Locks::saw_strong_write(const AccessEvent& event, const Role& role, Stamp stamp) {
  const uint64_t cta = event.warp.cta().index();
  const uint32_t first_thread = event.warp.index() * kWarpSize;
  const auto source = [&](size_t index, unsigned lane) {
    return event.warp.read(event.op.info->sources[index], lane);
  };
  LaneMask leaving;
  for_each_holder(held_, event.warp, event.lanes, [&](unsigned lane, Held& held) {
    if (host_of(event, lane) != held.word) return;
    leaving |= LaneMask::only(lane);
    if (!held.uses.empty() && (!role.swaps || source(2, lane) == held.free_value))
      left_[held.word] = std::move(held.uses);
  });
  for (const unsigned lane : leaving) held_[cta].erase(first_thread + lane);

  const std::byte* last = nullptr;
  for (const unsigned lane : role.locks ? event.lanes : LaneMask{}) {
    const std::byte* word = host_of(event, lane);
    const uint64_t expected = source(1, lane);
    if (word == last || std::memcmp(&expected, word, std::min<size_t>(event.bytes, sizeof expected)) != 0)
      continue;
    last = word;
    held_[cta][first_thread + lane] = {
        word, expected, {stamp, stamp, role.acquires ? std::optional(role.scope) : std::nullopt}};
  }
}

void Locks::saw_fence(const SyncEvent& event, const Role& role, Stamp stamp) {
  for_each_holder(held_, event.warp, role.acquires ? event.lanes : LaneMask{},
                  [&](unsigned /*lane*/, Held& held) {
                    if (held.entry.acquired < role.scope) held.entry = {held.entry.taken, stamp, role.scope};
                  });
}

}  // namespace ptxemu::race
