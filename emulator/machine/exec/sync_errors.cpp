#include "emulator/machine/exec/sync_errors.h"

#include "emulator/machine/events/access_events.h"
#include "emulator/machine/exec/cta.h"

namespace ptxemu {
namespace {

using Kind = BadSync::Kind;

// Apart from the numbers that accesses and poison give their incidents.
GridOutcome::Key key_of(Kind kind, const Op& op, const Op* other) {
  return {&op, reinterpret_cast<uintptr_t>(other), (static_cast<uint32_t>(kind) + 1) << 16};
}

template <class Describe>
void note(const Cta& cta, const GridOutcome::Key& key, Describe describe) {
  cta.outcome().note(key, describe);
  if (cta.context().occurrence_listeners.empty()) return;
  const BadSync sync = describe();
  cta.notify_occurrence(sync, sync.site.warp, sync.lane);
}

void note(const Warp& warp, const Op& op, LaneMask callers, BadSync sync) {
  note(warp.cta(), key_of(sync.kind, op, sync.elsewhere), [&] {
    static_cast<Incident&>(sync) = {warp.site(&op), callers.first()};
    sync.callers = callers;
    return sync;
  });
}

LaneMask lanes_giving(uint32_t mask, LaneMask among, const Lanes<uint32_t>& masks) {
  LaneMask lanes;
  for (unsigned lane = 0; lane < kWarpSize; ++lane)
    lanes.bits |= masks[lane] == mask ? kLaneBit<uint32_t>[lane] : 0;
  return lanes & among;
}

void review_absent(const Warp& warp, const Op& op, LaneMask callers, LaneMask mask,
                   const Rendezvous& rendezvous) {
  for (LaneMask rest = mask - rendezvous.lanes; rest;) {
    const Op* elsewhere = rendezvous.last_seen[rest.first()];
    LaneMask together;
    for (const unsigned other : rest)
      together |= rendezvous.last_seen[other] == elsewhere ? LaneMask::only(other) : LaneMask{};
    if (elsewhere != nullptr)
      note(warp, op, callers,
           {.kind = Kind::Absent, .mask = mask, .others = together, .elsewhere = elsewhere});
    rest -= together;
  }
}

// The first op at which two paths' stacks differ, innermost first; null if they are at the same place.
const Op* difference(const Warp::Path& path, const Warp::Path& other) {
  if (path.pc != other.pc) return path.pc;
  const Frame* theirs = other.frame;
  for (const Frame* frame = path.frame; frame->caller != nullptr;
       frame = frame->caller, theirs = theirs->caller) {
    if (frame->call != theirs->call) return frame->call;
  }
  return nullptr;
}

}  // namespace

void review_collective(const Warp& warp, const Op& op, const Lanes<uint32_t>& masks, bool orders_memory) {
  const Rendezvous* rendezvous = warp.rendezvous();
  const LaneMask present = rendezvous != nullptr ? rendezvous->lanes : warp.active();
  for (LaneMask rest = warp.active(); rest;) {
    const LaneMask mask{masks[rest.first()]};
    const LaneMask alike = lanes_giving(mask.bits, warp.active(), masks);
    if (const LaneMask outside = alike - mask) {
      note(warp, op, outside, {.kind = Kind::OutsideMask, .mask = mask});
    } else if (const LaneMask others = (mask & warp.active()) - alike) {
      note(warp, op, alike,
           {.kind = Kind::UnequalMasks,
            .mask = mask,
            .others = others,
            .other_mask = {masks[others.first()]}});
    } else if (rendezvous != nullptr) {
      review_absent(warp, op, alike, mask, *rendezvous);
    }
    notify(SyncEvent{orders_memory ? SyncEvent::Kind::WarpBarrier : SyncEvent::Kind::Exchange, warp, &op,
                     (mask & present) | alike});
    rest -= alike;
  }
}

void review_barrier(Cta& cta, LaneMask warps) {
  const Warp::Path& first = cta.warps()[warps.first()].paths().front();
  for (const unsigned index : warps) {
    for (const Warp::Path& path : cta.warps()[index].paths()) {
      const Op* other = difference(path, first);
      if (other == nullptr) [[likely]]
        continue;
      note(cta, key_of(Kind::SplitBarrier, *difference(first, path), other), [&] {
        BadSync sync;
        for (const unsigned each : warps) {
          const Warp& warp = cta.warps()[each];
          for (const Warp::Path& waiting : warp.paths())
            sync.waiters.push_back({warp.site(waiting.pc, *waiting.frame), waiting.lanes});
        }
        sync.site = sync.waiters.front().site;
        return sync;
      });
      return;
    }
  }
}

}  // namespace ptxemu
