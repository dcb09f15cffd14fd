#include "emulator/machine/exec/meetings.h"

#include "emulator/machine/events/traffic.h"
#include "emulator/machine/exec/cta.h"

namespace ptxemu {
namespace {

using Kind = BadMeeting::Kind;

// Apart from the numbers that accesses and poison give their incidents.
Outcome::Key key_of(Kind kind, const Op& op, const Op* other) {
  return {&op, reinterpret_cast<uintptr_t>(other), (static_cast<uint32_t>(kind) + 1) << 16};
}

template <class Describe>
void note(const Cta& cta, const Outcome::Key& key, Describe describe) {
  cta.outcome().note(key, describe);
  for (Observer* watcher : cta.context().watchers) watcher->on_meeting_hit(describe());
}

void note(const Warp& warp, const Op& op, LaneMask callers, BadMeeting meeting) {
  note(warp.cta(), key_of(meeting.kind, op, meeting.elsewhere), [&] {
    static_cast<Incident&>(meeting) = {warp.site(&op), callers.first()};
    meeting.callers = callers;
    return meeting;
  });
}

LaneMask lanes_giving(uint32_t mask, LaneMask among, const Lanes<uint32_t>& masks) {
  LaneMask lanes;
  for (unsigned lane = 0; lane < kWarpSize; ++lane)
    lanes.bits |= masks[lane] == mask ? kLaneBit<uint32_t>[lane] : 0;
  return lanes & among;
}

void review_absent(const Warp& warp, const Op& op, LaneMask callers, LaneMask mask, const Meeting& meeting) {
  for (LaneMask rest = mask - meeting.lanes; rest;) {
    const Op* elsewhere = meeting.last_seen[rest.first()];
    LaneMask together;
    for (const unsigned other : rest)
      together |= meeting.last_seen[other] == elsewhere ? LaneMask::only(other) : LaneMask{};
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
  const Meeting* meeting = warp.meeting();
  const LaneMask present = meeting != nullptr ? meeting->lanes : warp.active();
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
    } else if (meeting != nullptr) {
      review_absent(warp, op, alike, mask, *meeting);
    }
    tell(SyncEvent{orders_memory ? SyncEvent::Kind::WarpBarrier : SyncEvent::Kind::Exchange, warp, &op,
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
        BadMeeting meeting;
        for (const unsigned each : warps) {
          const Warp& warp = cta.warps()[each];
          for (const Warp::Path& waiting : warp.paths())
            meeting.waiters.push_back({warp.site(waiting.pc, *waiting.frame), waiting.lanes});
        }
        meeting.site = meeting.waiters.front().site;
        return meeting;
      });
      return;
    }
  }
}

}  // namespace ptxemu
