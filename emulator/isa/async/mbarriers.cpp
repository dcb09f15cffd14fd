// PTX ISA, "Parallel Synchronization and Communication Instructions: mbarrier".
#include <fmt/core.h>

#include <cstdlib>

#include "emulator/isa/async/issue.h"
#include "emulator/isa/lanewise.h"
#include "support/text.h"

namespace ptxemu::isa {
namespace {

using Sync = SyncEvent::Kind;
using Barrier = Issue::Barrier;

// Calls `visit` with each mbarrier that active lanes name, and those lanes.
template <class Visit>
const Op* for_each_mbarrier(Warp& warp, const Op* op, Visit visit, bool initialised = true) {
  Issue issue(warp, op);
  issue.check_sources();
  for (LaneMask rest = warp.active(); rest && !issue.cta.faulted();) {
    const unsigned first = rest.first();
    LaneMask alike;
    for (const unsigned lane : rest)
      alike |= issue.value(0, lane) == issue.value(0, first) ? LaneMask::only(lane) : LaneMask{};
    rest -= alike;
    const Access access = issue.mbarrier_access(0, first);
    const Barrier barrier =
        initialised ? issue.mbarrier(access, first) : issue.room_for_mbarrier(access, first);
    if (barrier.host != nullptr) visit(issue, barrier, alike);
  }
  return issue.next();
}

// An H100 stops a kernel when one of an mbarrier's counts leaves its range.
void complain(const Issue& issue, const Barrier& barrier, unsigned lane, std::string message,
              std::string hint, std::optional<Fault> fault = Fault::Trap) {
  issue.misuse(lane, {{},
                      Misuse::Kind::Barrier,
                      std::move(message),
                      std::move(hint),
                      "the mbarrier",
                      barrier.region->object,
                      barrier.address,
                      fault});
}

void notify_of(Sync kind, const Issue& issue, const Barrier& barrier, LaneMask lanes) {
  if (!issue.cta.context().access_listeners.empty())
    notify(SyncEvent{kind, issue.warp, &issue.op, lanes, 0, barrier.host, barrier.region});
}

// A program may know by other means that a device would have landed the copies by now. So they land before
// anything is found wrong.
template <class Fits>
std::optional<Mbarrier> state_that_fits(const Issue& issue, const Barrier& barrier, Fits fits) {
  Mbarrier state = Mbarrier::at(barrier.host);
  if (state.pending != 0 && fits(state)) return state;
  issue.in_flight().settle(barrier.host, true);
  state = Mbarrier::at(barrier.host);
  return fits(state) ? std::optional(state) : std::nullopt;
}

bool add_bytes(const Issue& issue, const Barrier& barrier, unsigned lane, int64_t bytes, bool may_complete) {
  std::optional<Mbarrier> state = state_that_fits(
      issue, barrier, [&](Mbarrier each) { return std::abs(each.bytes + bytes) <= Mbarrier::kLargestCount; });
  if (!state) {
    complain(issue, barrier, lane, "would have to count 2^20 bytes or more",
             "split the copies among several phases");
    return false;
  }
  state->bytes += bytes;
  may_complete ? issue.in_flight().update(barrier.host, *state) : state->store(barrier.host);
  return true;
}

const Op* initialise(Warp& warp, const Op* op) {
  const auto visit = [](const Issue& issue, const Barrier& barrier, LaneMask lanes) {
    const uint64_t count = issue.value(1, lanes.first());
    if (count > Mbarrier::kLargestCount) {
      complain(issue, barrier, lanes.first(), fmt::format("cannot expect {} arrivals", count),
               "the count must be from 1 to 2^20 - 1", std::nullopt);
    }
    issue.in_flight().forget(barrier.host);
    Mbarrier{.expected = count & Mbarrier::kLargestCount, .pending = count & Mbarrier::kLargestCount}.store(
        barrier.host);
    if (Shadow* shadow = barrier.region->storage->shadow())
      shadow->mark_clean(barrier.region->offset_of(barrier.address, 0), sizeof(Mbarrier));
    notify_of(Sync::MbarrierInit, issue, barrier, lanes);
  };
  return for_each_mbarrier(warp, op, visit, false);
}

const Op* invalidate(Warp& warp, const Op* op) {
  const auto visit = [](const Issue& issue, const Barrier& barrier, LaneMask /*lanes*/) {
    issue.in_flight().forget(barrier.host);
    Mbarrier{.live = 0}.store(barrier.host);
  };
  return for_each_mbarrier(warp, op, visit, false);
}

template <int kSign>
const Op* count_bytes(Warp& warp, const Op* op) {
  return for_each_mbarrier(warp, op, [](const Issue& issue, const Barrier& barrier, LaneMask lanes) {
    for (const unsigned lane : lanes) {
      if (!add_bytes(issue, barrier, lane, kSign * static_cast<int64_t>(issue.value(1, lane)), true)) return;
    }
  });
}

enum ArrivalFlag : uint8_t { kDrops = 1, kExpectsBytes = 2, kMustNotComplete = 4 };

bool arrive_once(const Issue& issue, const Barrier& barrier, unsigned lane, uint64_t count, Sync kind) {
  const uint64_t flags = issue.op.mode;
  if ((flags & kExpectsBytes) != 0 &&
      !add_bytes(issue, barrier, lane, static_cast<int64_t>(std::exchange(count, 1)), false))
    return false;
  std::optional<Mbarrier> state =
      state_that_fits(issue, barrier, [&](Mbarrier each) { return count <= each.pending; });
  if (!state) {
    const Mbarrier now = Mbarrier::at(barrier.host);
    complain(issue, barrier, lane,
             fmt::format("gets {} when its phase needs only {} more of {}", count_of(count, "arrival"),
                         uint64_t{now.pending}, uint64_t{now.expected}),
             "check the count given to mbarrier.init against the threads that arrive");
    return false;
  }
  for (const Value& result : issue.info.results) issue.warp.write(result, lane, state->token());
  state->pending -= count;
  if ((flags & kDrops) != 0) state->expected -= count;
  if ((flags & kMustNotComplete) != 0 && state->pending == 0 && state->bytes == 0) {
    complain(issue, barrier, lane, "has its phase completed by an arrival that is marked .noComplete",
             "use a plain arrival where it may be the last", std::nullopt);
  }
  notify_of(kind, issue, barrier, LaneMask::only(lane));
  issue.in_flight().update(barrier.host, *state);
  return true;
}

const Op* arrive(Warp& warp, const Op* op) {
  return for_each_mbarrier(warp, op, [](const Issue& issue, const Barrier& barrier, LaneMask lanes) {
    for (const unsigned lane : lanes) {
      const uint64_t count = issue.info.sources.size() > 1 ? issue.value(1, lane) : 1;
      if (!arrive_once(issue, barrier, lane, count, Sync::MbarrierArrive)) return;
    }
  });
}

template <bool kIncrements>
const Op* arrive_after_copies(Warp& warp, const Op* op) {
  return for_each_mbarrier(warp, op, [](const Issue& issue, const Barrier& barrier, LaneMask lanes) {
    InFlight& in_flight = issue.in_flight();
    const uint32_t added = kIncrements ? lanes.count() : 0;
    std::optional<Mbarrier> state = state_that_fits(
        issue, barrier, [&](Mbarrier each) { return each.pending + added <= Mbarrier::kLargestCount; });
    if (!state)
      return complain(issue, barrier, lanes.first(), "would have to count 2^20 arrivals or more",
                      "use .noinc");
    state->pending += added;
    in_flight.update(barrier.host, *state);
    notify_of(Sync::MbarrierArriveCopies, issue, barrier, lanes);
    in_flight.track(barrier.host,
                    InFlight::LateArrival{&in_flight.groups(issue.cta, issue.warp.index(), false), lanes,
                                          in_flight.next_id()});
  });
}

// A product is done as soon as it is issued, so that it must be waited for matters only to the race check.
const Op* arrive_after_products(Warp& warp, const Op* op) {
  Issue issue(warp, op);
  issue.check_sources();
  const bool multicasts = op->info->sources.size() > 1;
  for (const unsigned lane : warp.active()) {
    Access own = issue.mbarrier_access(0, lane);
    // A device takes only the low half of a generic address here, and Triton gives no more.
    if (own.address < kSpaceBytes) own.address += kSharedBase;
    issue.for_each_target(lane, own, own, multicasts ? std::optional(1) : std::nullopt,
                          [&](const Access&, const Access& access) {
                            const Barrier barrier =
                                issue.cta.faulted() ? Barrier{} : issue.mbarrier(access, lane);
                            if (barrier.host != nullptr)
                              arrive_once(issue, barrier, lane, 1, Sync::MbarrierArriveProducts);
                          });
  }
  return issue.next();
}

// A try_wait may give up whenever it likes, so it is a test_wait. After a failure, other warps go first.
template <bool kByParity>
const Op* wait(Warp& warp, const Op* op) {
  Warp::Stall stall;
  LaneMask done = warp.active();  // after a bad access too, or its loop would never end
  const Op* next =
      for_each_mbarrier(warp, op, [&](const Issue& issue, const Barrier& barrier, LaneMask lanes) {
        const auto still_waiting = [&] {
          const uint32_t current = Mbarrier::at(barrier.host).parity;
          LaneMask waiting;
          for (const unsigned lane : lanes) {
            const uint32_t awaited =
                kByParity ? issue.value(1, lane) & 1 : Mbarrier::parity_in(issue.value(1, lane));
            waiting |= awaited == current ? LaneMask::only(lane) : LaneMask{};
          }
          return waiting;
        };
        LaneMask waiting = still_waiting();
        if (waiting) {
          issue.in_flight().settle(barrier.host);
          waiting &= still_waiting();
        }
        if (waiting) stall = {barrier.region, barrier.address};
        if (lanes - waiting) notify_of(Sync::MbarrierPass, issue, barrier, lanes - waiting);
        done -= waiting;
      });
  if (next == nullptr) return nullptr;
  commit(warp, op, done);
  return stall.region != nullptr ? warp.stall(op, stall) : warp.go_to(next);
}

uint32_t pending_count(uint64_t token) { return Mbarrier::pending_in(token); }

// ---- Selectors ----

Semantics select_mbarrier(Selection& selection) {
  take_spaces_and_hints(selection);
  if (selection.take("init")) return plain(initialise);
  if (selection.take("inval")) return plain(invalidate);
  if (selection.take("pending_count")) return per_lane<pending_count>();
  if (selection.take_one_of({"test_wait", "try_wait"}) >= 0)
    return plain(selection.take("parity") ? wait<true> : wait<false>);
  if (const int arrival = selection.take_one_of({"arrive", "arrive_drop"}); arrival >= 0) {
    return plain(arrive, (arrival == 1 ? kDrops : 0) | (selection.take("expect_tx") ? kExpectsBytes : 0) |
                             (selection.take("noComplete") ? kMustNotComplete : 0));
  }
  if (selection.take("expect_tx")) return plain(count_bytes<1>);
  return selection.take("complete_tx") ? plain(count_bytes<-1>) : Semantics{};
}

Semantics select_late_arrival(Selection& selection) {
  if (!selection.take("async") || !selection.take("mbarrier") || !selection.take("arrive")) return {};
  return plain(selection.take("noinc") ? arrive_after_copies<false> : arrive_after_copies<true>);
}

Semantics select_commit(Selection& selection) {
  for (const std::string_view flag : {"commit", "mbarrier::arrive::one", "multicast::cluster"})
    selection.take(flag);
  selection.take_one_of({"cta_group::1", "cta_group::2"});
  return plain(arrive_after_products);
}

constexpr Row kRows[] = {{Opcode::TmemCommit, select_commit},       {Opcode::MbarrierSet, select_mbarrier},
                         {Opcode::MbarrierUpdate, select_mbarrier}, {Opcode::MbarrierWait, select_mbarrier},
                         {Opcode::MbarrierCount, select_mbarrier},  {Opcode::CpArrive, select_late_arrival}};

}  // namespace

Family mbarrier_family() { return kRows; }

}  // namespace ptxemu::isa
