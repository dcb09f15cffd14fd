#include "emulator/machine/cta.h"

#include <bit>

#include "support/bits.h"

namespace ptxemu {
namespace {

constexpr uint32_t kMultiprocessors = 132;
// A CTA whose warps are still polling after so many turns is probably waiting for another CTA.
constexpr unsigned kRoundsBeforeYielding = 8;

Fault fault_of(BadAccess::Kind kind) {
  switch (kind) {
    case BadAccess::Kind::Misaligned: return Fault::MisalignedAddress;
    case BadAccess::Kind::WrongSpace:
    case BadAccess::Kind::ReadOnly: return Fault::InvalidAddressSpace;
    default: return Fault::IllegalAddress;
  }
}

}  // namespace

Cta::Cta(const LaunchContext& context)
    : context_(context), memory_(context), windows_(context.program().memory_sites + 1) {
  const uint32_t warps = align_up<uint64_t>(context.config().block.count(), kWarpSize) / kWarpSize;
  warps_.reserve(warps);
  for (uint32_t index = 0; index < warps; ++index) warps_.emplace_back(*this, index);
}

void Cta::start(uint64_t index, Outcome& outcome) {
  index_ = index;
  outcome_ = &outcome;
  moment_ = clock_ = 0;
  barriers_ = {};
  followers_.clear();
  for (Observer* follower : context_.followers) {
    if (follower->follows_cta(index)) followers_.push_back(follower);
  }

  const Dim3 id = context_.config().grid.at(index);
  specials_[kCtaid].fill(id.x);
  specials_[kCtaid + 1].fill(id.y);
  specials_[kCtaid + 2].fill(id.z);
  specials_[kSmid].fill(index % kMultiprocessors);
  memory_.reset_shared(index);
  stepper_.reset();
  for (Warp& warp : warps_) warp.start();
  live_warps_ = low_bits(warps_.size());
}

Cta::Progress Cta::run() {
  for (unsigned sleepy_rounds = 0; sleepy_rounds < kRoundsBeforeYielding;) {
    bool moved = false;
    bool asleep = false;
    for (Warp& warp : warps_) {
      if (!warp.live()) continue;
      moved |= warp.run();
      if (faulted()) return Progress::Faulted;
      if (warp.live()) {
        asleep |= warp.asleep();
        continue;
      }
      // PTX ISA, "Control Flow Instructions: exit": a barrier does not wait for threads that have exited.
      live_warps_ &= ~(1U << warp.index());
      for (Barrier& barrier : barriers_) {
        if (barrier.waiting != 0) open_if_complete(barrier);
      }
    }
    if (live_warps_ == 0) return Progress::Finished;
    if (!moved) {
      report_deadlock();
      return Progress::Faulted;
    }
    sleepy_rounds += asleep ? 1 : 0;
  }
  return Progress::Waiting;
}

void Cta::vote(uint32_t barrier, LaneMask voters, LaneMask ayes) {
  barriers_[barrier].voters += voters.count();
  barriers_[barrier].ayes += ayes.count();
}

void Cta::arrive(const Warp& warp, const BarrierWait& wait) {
  Barrier& barrier = barriers_[wait.barrier];
  barrier.expected_threads = wait.threads;
  ++barrier.arrived_warps;
  if (wait.blocks) barrier.waiting |= 1U << warp.index();
  open_if_complete(barrier);
}

void Cta::open_if_complete(Barrier& barrier) {
  const bool counted =
      barrier.expected_threads != 0 && barrier.arrived_warps * kWarpSize >= barrier.expected_threads;
  if (!counted && barrier.waiting != live_warps_) return;

  std::shared_ptr<Meeting> votes;
  if (barrier.voters != 0) {
    votes = std::make_shared<Meeting>();
    votes->voters = barrier.voters;
    votes->ayes = barrier.ayes;
  }
  for (const unsigned index : LaneMask{barrier.waiting}) warps_[index].pass_barrier(votes);
  barrier = {};
  memory_.refresh_shared();
}

void Cta::report_bad_access(const Warp& warp, const Op& op, unsigned lane, const Access& access,
                            bool excused) {
  BadAccess bad = memory_.diagnose(access, warp.frame());
  if (excused && !bad.fatal) return;
  AnyIncident& noted = outcome_->note({&op, bad.object.start, static_cast<uint32_t>(bad.kind) + 1}, [&] {
    static_cast<Incident&>(bad) = {warp.site(&op), lane};
    return bad;
  });
  std::get<BadAccess>(noted).fatal |= bad.fatal;
  if (bad.fatal) outcome_->result.fault = fault_of(bad.kind);
}

void Cta::report_poison(const Warp& warp, const Op& op, unsigned lane, PoisonUse::Kind kind,
                        const Poison& poison, uint64_t address, const Object& object) {
  const Birth& birth = *poison.birth;
  const uint32_t bug = 2 * static_cast<uint32_t>(std::min(poison.taint, Taint::Unwritten)) +
                       (kind == PoisonUse::Kind::Store ? 1 : 0);
  outcome_->note({birth.site.op, birth.object.start, bug << 8}, [&] {
    return PoisonUse{{warp.site(&op), lane}, kind, poison, address, object};
  });
}

void Cta::report_deadlock() {
  Stop stop;
  stop.fault = Fault::Deadlock;
  for (const Warp& warp : warps_) warp.list_waiters(stop.waiters);
  stop.site = stop.waiters.front().site;
  stop.lane = stop.waiters.front().lanes.first();
  outcome_->note({stop.site.op, 0, 0}, [&] { return stop; });
  outcome_->result.fault = Fault::Deadlock;
}

}  // namespace ptxemu
