#include "emulator/machine/exec/cluster.h"

#include <algorithm>

#include "emulator/machine/events/access_events.h"
#include "emulator/machine/hangs/deadlock.h"
#include "support/bits.h"

namespace ptxemu {
namespace {

// A cluster whose warps are still polling after so many turns is probably waiting for another.
constexpr unsigned kPassesBeforeYielding = 8;
// A wait for an mbarrier may have a time limit, so it is given many tries, and ever more time passes between
// them: 17 seconds in all.
constexpr uint64_t kIdlePassesBeforeGivingUp = 1 << 14;
constexpr uint64_t kCyclesAddedByEachPass = 256;
constexpr uint64_t kIdlePassesBetweenLooks = 256;
// A loop that tries an mbarrier may have a barrier in it too, and then its warps seem to work.
constexpr unsigned kPassesThatCountAsSleep = 64;
// A device may refuse any request. So few are granted that some clusters of a small grid start by themselves.
constexpr uint32_t kMostCancelled = 3;

bool has_stalled(const Cluster& cluster) {
  for (uint32_t rank = 0; rank < cluster.size(); ++rank) {
    if (std::ranges::any_of(cluster.cta(rank).warps(), &Warp::has_stalled)) return true;
  }
  return false;
}

}  // namespace

Cluster::Cluster(const LaunchContext& context) : context_(&context) {
  for (uint32_t rank = 0; rank < context.shape.ctas(); ++rank)
    ctas_.push_back(std::make_unique<Cta>(context, *this, rank));
}

void Cluster::detach() {
  in_flight_.reset();
  retries_.forget();
  take_unstarted = nullptr;
  for (const auto& cta : ctas_) cta->detach();
}

void Cluster::attach(const LaunchContext& context) {
  context_ = &context;
  for (const auto& cta : ctas_) cta->attach(context);
}

void Cluster::start(uint64_t index, GridOutcome& outcome) {
  index_ = index;
  idle_passes_ = cancelled_ = 0;
  has_awaited_grids = false;
  live_ctas_ = low_bits(size());
  std::fill_n(barrier_warps_.begin(), size(), BarrierWarps{});
  in_flight_.reset();
  for (const auto& cta : ctas_)
    cta->start(size() == 1 ? index : context_->shape.cta_at(index, cta->rank()), outcome);
}

Cluster::Progress Cluster::run() {
  unsigned stalled_passes = 0;  // since an mbarrier last changed
  for (unsigned sleepy_passes = 0; sleepy_passes < kPassesBeforeYielding;) {
    if (context_->watchdog.interrupted() && heed_interruption(std::array{this})) break;
    const uint64_t updates = in_flight_.updates();
    const Turn turn = run_each_cta();
    if (cta(0).faulted()) return Progress::Faulted;
    if (live_ctas_ == 0) return Progress::Finished;
    if (turn == Turn::Worked && cta(0).schedule().yields()) return Progress::Waiting;

    const bool idle = turn == Turn::Stalled && updates == in_flight_.updates();
    idle_passes_ = idle ? idle_passes_ + 1 : 0;
    if (turn == Turn::Blocked || (idle && waits_for_ever())) {
      report_deadlock(std::array{this});
      return Progress::Faulted;
    }
    for (const auto& cta : ctas_)
      cta->advance_clock(std::min(idle_passes_, kIdlePassesBeforeGivingUp) * kCyclesAddedByEachPass);
    stalled_passes = updates != in_flight_.updates() ? 0 : stalled_passes + (has_stalled(*this) ? 1 : 0);
    const bool stuck = stalled_passes == kPassesThatCountAsSleep;
    if (stuck) stalled_passes = 0;
    sleepy_passes += idle || stuck || turn == Turn::Slept ? 1 : 0;
  }
  return Progress::Waiting;
}

bool Cluster::waits_for_ever() {
  if (idle_passes_ % kIdlePassesBetweenLooks != 0) return false;
  const bool is_first_look = idle_passes_ == kIdlePassesBetweenLooks;
  if (is_first_look) retries_.forget();
  if (retries_.sees_news(std::array{this}) || is_first_look) idle_passes_at_news_ = idle_passes_;
  return idle_passes_ - idle_passes_at_news_ >= kIdlePassesBeforeGivingUp;
}

Turn Cluster::run_each_cta() {
  Turn most = Turn::Blocked;
  for (LaneMask rest{live_ctas_}; rest;) {
    const unsigned rank = cta(0).schedule().take(rest);
    most = std::max(most, cta(rank).run());
    if (cta(rank).faulted()) break;
    if (cta(rank).live_warps() == 0) finish(cta(rank));
  }
  return most;
}

std::optional<uint64_t> Cluster::cancel_another() {
  return take_unstarted && cancelled_++ < kMostCancelled ? take_unstarted() : std::nullopt;
}

void Cluster::abandon() {
  for (const unsigned rank : LaneMask{context_->survey != nullptr ? live_ctas_ : 0})
    cta(rank).surveyor().end_cta();
}

void Cluster::finish(Cta& finished) {
  live_ctas_ &= ~(1U << finished.rank());
  in_flight_.finish(finished);
  finished.tensor_memory().report_leaks(finished);
  notify_end(finished);
  if (context_->survey != nullptr) finished.surveyor().end_cta();
  // Its shared memory has gone with it.
  if (size() == 1) return;
  for (const auto& cta : ctas_) cta->forget_windows();
}

void Cluster::arrive(Warp& warp, const Op* op) {
  BarrierWarps& warps = barrier_warps_[warp.cta().rank()];
  const uint32_t bit = 1U << warp.index();
  if ((warps.arrived & bit) != 0) {
    warp.cta().report_misuse({{warp.site(op), warp.live().first()},
                              Misuse::Kind::Barrier,
                              "a warp arrives at the cluster's barrier again before the barrier is complete",
                              "put a barrier.cluster.wait between two arrivals"});
  }
  uses_barrier_ = true;
  warps.arrived |= bit;
  warps.cleared &= ~bit;
  notify(SyncEvent{SyncEvent::Kind::ClusterArrive, warp, op, warp.live()});
  open_if_complete();
}

void Cluster::wait(Warp& warp) {
  BarrierWarps& warps = barrier_warps_[warp.cta().rank()];
  warps.waiting |= 1U << warp.index();
  if ((warps.cleared >> warp.index() & 1) != 0) pass(warp);
}

void Cluster::pass(Warp& warp) {
  BarrierWarps& warps = barrier_warps_[warp.cta().rank()];
  warps.waiting &= ~(1U << warp.index());
  warps.cleared &= ~(1U << warp.index());
  notify(SyncEvent{SyncEvent::Kind::ClusterPass, warp, warp.paths().front().pc, warp.live()});
  warp.pass_barrier(nullptr);
}

// PTX ISA, "barrier.cluster": it does not wait for threads that have exited.
void Cluster::open_if_complete() {
  uint32_t anyone = 0;
  for (const auto& cta : ctas_) {
    if ((cta->live_warps() & ~barrier_warps_[cta->rank()].arrived) != 0) return;
    anyone |= barrier_warps_[cta->rank()].arrived;
  }
  if (anyone == 0) return;
  notify(BarrierCompleteEvent{BarrierCompleteEvent::Kind::Cluster, cta(0)});
  for (const auto& cta : ctas_) {
    BarrierWarps& warps = barrier_warps_[cta->rank()];
    warps.cleared = std::exchange(warps.arrived, 0);
    for (const unsigned warp : LaneMask{warps.waiting & warps.cleared}) pass(cta->warps()[warp]);
  }
}

}  // namespace ptxemu
