// A warp's paths: which runs next, and how they split, wait and rejoin.
#include "emulator/machine/exec/warp.h"

#include <algorithm>

#include "emulator/machine/events/access_events.h"
#include "emulator/machine/exec/accelerator.h"
#include "emulator/machine/exec/cluster.h"
#include "emulator/machine/hangs/digest.h"

namespace ptxemu {
namespace {

// Enough for a compare-and-swap loop in which all 32 lanes contend to end without a pause.
constexpr uint32_t kPollsBeforeSleeping = 64;
// A wait for an mbarrier holds up the whole warp at first, so that its lanes stay together.
constexpr uint32_t kStallsBeforeSleeping = 16;
constexpr uint32_t kLoopTurnsInOneGo = 1024;

const Op* no_join() { return reinterpret_cast<const Op*>(UINTPTR_MAX); }

std::byte* bank_at(const Cell* cells) { return reinterpret_cast<std::byte*>(const_cast<Cell*>(cells)); }

std::vector<const Op*> calls_of(const Frame& frame) {
  constexpr size_t kDeepestStack = 64;
  std::vector<const Op*> calls;
  for (const Frame* callee = &frame; callee->caller != nullptr && calls.size() < kDeepestStack;
       callee = callee->caller)
    calls.push_back(callee->call);
  return calls;
}

Lockstep best_lockstep_in(const Dim3& block) {
  if (block.x % kWarpSize == 0 || block.count() == block.x) return Lockstep::KeptInRows;
  return block.x % AccessEvent::kSegmentLanes == 0 ? Lockstep::KeptInSegments : Lockstep::Lost;
}

}  // namespace

Warp::Warp(Cta& cta, uint32_t index)
    : windows_(cta.windows()),
      cta_(cta),
      log_(cta.surveyor().log()),
      threads_(LaneMask::below(
          std::min<uint64_t>(cta.context().config().block.count() - index * kWarpSize, kWarpSize))),
      index_(index),
      cta_rank_(cta.rank()),
      best_lockstep_(best_lockstep_in(cta.context().config().block)),
      spare_frames_(cta.context().program().routines.size()) {
  for (unsigned lane = 0; lane < kWarpSize; ++lane) {
    const Dim3 thread = cta.context().config().block.at(index * kWarpSize + lane);
    specials_[kTid][lane] = thread.x;
    specials_[kTid + 1][lane] = thread.y;
    specials_[kTid + 2][lane] = thread.z;
    specials_[kLaneId][lane] = lane;
    specials_[kWarpId][lane] = index;
    specials_[kLanemaskEq][lane] = LaneMask::only(lane).bits;
    specials_[kLanemaskLt][lane] = LaneMask::below(lane).bits;
    specials_[kLanemaskLe][lane] = LaneMask::below(lane + 1).bits;
    specials_[kLanemaskGe][lane] = ~LaneMask::below(lane).bits;
    specials_[kLanemaskGt][lane] = ~LaneMask::below(lane + 1).bits;
  }
  banks_[static_cast<unsigned>(Bank::Literal)] = bank_at(cta.context().program().literals.data());
  banks_[static_cast<unsigned>(Bank::Cta)] = bank_at(cta.specials());
  banks_[static_cast<unsigned>(Bank::Scratch)] = bank_at(cta.stepper().scratch());
  attach();
}

// Recursion may have left many frames.
void Warp::detach() {
  if (frames_.size() <= 1) return;
  frames_.resize(1);
  for (std::vector<Frame*>& spares : spare_frames_) spares.clear();
}

void Warp::attach() {
  accelerator_ = cta_.context().accelerator;
  banks_[static_cast<unsigned>(Bank::Launch)] = bank_at(cta_.context().cells.data());
}

void Warp::start() {
  banks_[static_cast<unsigned>(Bank::Warp)] = bank_at(specials_.data());
  live_ = threads_;
  resume_ = nullptr;
  polls_ = stalls_ = 0;
  if (frames_.empty())
    frames_.push_back(std::make_unique<Frame>(cta_.context().program().kernel(), cta_.context().policy));
  Frame& frame = *frames_.front();
  frame.open_for_kernel(live_, cta_.context().policy);
  if (accelerator_ == nullptr || cta_.single_stepped() || rendezvous_ ||
      cta_.context().watchdog.interrupted())
    return void(new_path(frame.routine.ops.data(), &frame, live_, Wait::None));
  // Many warps are so short that making a path and picking it would show.
  frame_ = &frame;
  banks_[static_cast<unsigned>(Bank::Frame)] = bank_at(frame.registers.data());
  activate(live_);
  resume_ = frame.routine.ops.data();
  polls_left_ = kPollsBeforeSleeping;
}

void Warp::write(const Value& value, const Lanes<uint64_t>& bits) const {
  if (value.width == Width::Predicate) {
    for (unsigned lane = 0; lane < kWarpSize; ++lane) write(value, lane, bits[lane]);
  } else if (value.width == Width::Word) {
    std::ranges::copy(bits, at<Lanes<uint32_t>>(value.slot).begin());
  } else {
    at<Lanes<uint64_t>>(value.slot) = bits;
  }
}

Site Warp::site(const Op* op) const { return site(op, *frame_); }

Site Warp::site(const Op* op, const Frame& frame) const {
  Site site = site_without_launch(op, frame);
  site.launch = cta_.context().launch;
  return site;
}

Site Warp::site_without_launch(const Op* op, const Frame& frame) const {
  return {nullptr, op, calls_of(frame), cta_.index(), index_, cta_.next_moment()};
}

Site Warp::site_without_moment(const Op* op) const {
  return {cta_.context().launch, op, calls_of(*frame_), cta_.index(), index_};
}

// ---- Running ----

[[gnu::flatten]] Turn Warp::run() {
  if (at_barrier_) return Turn::Blocked;
  if (resume_ == nullptr) {
    for (Path& path : paths_) {
      if (path.wait == Wait::Asleep) path.wait = Wait::None;
    }
    polls_left_ = kPollsBeforeSleeping;
  }
  turn_is_over_ = false;
  const uint32_t stalls = stalls_;
  bool moved = false;
  while (live_ && !turn_is_over_ && !cta_.faulted()) {
    const Op* op = resume_ != nullptr ? std::exchange(resume_, nullptr) : pick_path();
    if (op == nullptr) break;
    run_path(op);
    moved = true;
    if (arrivals_) complete_rendezvous();
    if (live_ &&
        cta_.cluster().index() >= cta_.context().first_dropped_cluster.load(std::memory_order_relaxed))
      cta_.outcome().result.fault = Fault::Deadlock;
    if (const Watchdog& watchdog = cta_.context().watchdog; watchdog.interrupted()) [[unlikely]] {
      if (watchdog.cancelled()) cta_.outcome().result.fault = Fault::Deadlock;
      if (resume_ != nullptr) park(std::exchange(resume_, nullptr));
      break;
    }
  }
  if (!moved) return Turn::Blocked;
  if (resume_ != nullptr) return Turn::Worked;
  if (live_) arrive_at_barrier();
  // Polls add up over turns, since a loop that waits may have a barrier in it.
  if (polls_ >= kPollsBeforeSleeping) {
    polls_ = 0;
    return Turn::Slept;
  }
  if (stalls_ != stalls && live_) return Turn::Stalled;
  stalls_ = 0;
  return Turn::Worked;
}

void Warp::run_path(const Op* op) {
  Stepper& stepper = cta_.stepper();
  turns_left_ = kLoopTurnsInOneGo;
  if (cta_.schedule().shuffled()) [[unlikely]]
    return run_quantum(op);
  const bool stepped = cta_.single_stepped() || rendezvous_;
  const bool accelerates = accelerator_ != nullptr && !cta_.single_stepped();
  while (op != nullptr) {
    if (accelerates && (op = accelerator_->run(*this, op)) == nullptr) return;
    if (stepped || frame_->poison.any()) {
      op = stepper.step(*this, op);
      continue;
    }
    run_fast(op);
    op = tripped_ != nullptr ? stepper.step(*this, tripped_) : nullptr;
  }
}

// Lanes may leave the path meanwhile, but none can join it.
void Warp::run_fast(const Op* op) {
  const Lockstep lockstep = active_.is_one_lane() ? Lockstep::OneLane
                            : frame_->in_lockstep ? best_lockstep_
                                                  : Lockstep::Lost;
  const Op* ops = frame_->routine.ops.data();
  const Handler* handlers = frame_->routine.shortcuts[static_cast<size_t>(lockstep)].data();
  do {
    op = handlers[op - ops](*this, op);
  } while (op != nullptr);
}

[[gnu::noinline]] void Warp::run_quantum(const Op* op) {
  Schedule& schedule = cta_.schedule();
  Stepper& stepper = cta_.stepper();
  // Other lanes may run only where a path can park. So the whole warp stops, and later this path goes on.
  for (uint32_t quantum = schedule.quantum(); op != nullptr && quantum != 0; --quantum) {
    // A careful step takes the lanes of a store or an atomic in a shuffled order.
    if (op->info->memory && op->info->dataflow() != Dataflow::Load && schedule.one_in(2)) trip(op);
    op = stepper.step(*this, op);
  }
  resume_ = op;
  turn_is_over_ |= op != nullptr;
}

const Op* Warp::run_for(LaneMask lanes, const Op* op) {
  const LaneMask active = active_;
  const LaneMask idle = idle_;
  active_ = lanes;
  idle_ |= active - lanes;
  const Op* next = op->info->body(*this, op);
  active_ = active;
  idle_ = idle;
  return next;
}

const Op* Warp::pick_path() {
  if (paths_.size() != 1) return pick_among_paths();
  Path& only = paths_.front();
  if (only.wait != Wait::None) return nullptr;
  const Op* pc = only.pc;
  frame_ = only.frame;
  banks_[static_cast<unsigned>(Bank::Frame)] = bank_at(frame_->registers.data());
  if (rendezvous_ || only.rendezvous) rendezvous_ = std::move(only.rendezvous);
  activate(only.lanes);
  paths_.pop_back();
  return pc;
}

[[gnu::noinline]] const Op* Warp::pick_among_paths() {
  // Lanes that are about to exit go first, since then nobody need preserve their registers.
  const auto before = [](const Path& a, const Path& b) {
    if (a.pc->info->is(Opcode::Exit) != b.pc->info->is(Opcode::Exit)) return a.pc->info->is(Opcode::Exit);
    return a.frame->depth != b.frame->depth ? a.frame->depth > b.frame->depth
                                            : a.frame == b.frame && a.pc < b.pc;
  };
  Path* best = nullptr;
  for (Path& path : paths_) {
    if (path.wait == Wait::None && (best == nullptr || before(path, *best))) best = &path;
  }
  if (best == nullptr) return nullptr;
  if (paths_.size() > 1 && cta_.schedule().shuffled() && !best->pc->info->is(Opcode::Exit)) [[unlikely]] {
    Path& other = paths_[cta_.schedule().pick(paths_.size())];
    if (other.wait == Wait::None) best = &other;
  }

  const Op* pc = best->pc;
  frame_ = best->frame;
  banks_[static_cast<unsigned>(Bank::Frame)] = bank_at(frame_->registers.data());
  rendezvous_ = std::move(best->rendezvous);
  active_ = {};
  next_join_ = no_join();
  best->wait = Wait::Picked;
  for (Path& path : paths_) {
    if (path.wait == Wait::None && path.frame == frame_) {
      if (path.pc == pc && path.rendezvous == rendezvous_) {
        path.wait = Wait::Picked;
        frame_->in_lockstep = false;
      } else {
        next_join_ = std::min(next_join_, path.pc);
      }
    }
    if (path.wait == Wait::Picked) active_ |= path.lanes;
  }
  std::erase_if(paths_, [](const Path& path) { return path.wait == Wait::Picked; });
  idle_ = frame_->lanes - active_;
  return pc;
}

void Warp::drop_paths_in_frame() {
  std::erase_if(paths_, [this](const Path& path) { return path.frame == frame_; });
}

// ---- Splitting ----

void Warp::add_path(const Op* pc, Frame* frame, LaneMask lanes, Wait wait) {
  if (wait == Wait::None) {
    for (Path& path : paths_) {
      if (path.pc != pc || path.frame != frame || path.wait != Wait::None || path.rendezvous) continue;
      path.lanes |= lanes;
      frame->in_lockstep = false;
      return;
    }
  }
  new_path(pc, frame, lanes, wait);
}

// Built in place: a copy would read whole what was just written in parts, which stalls the host.
Warp::Path& Warp::new_path(const Op* pc, Frame* frame, LaneMask lanes, Wait wait) {
  Path& path = paths_.emplace_back();
  path.pc = pc;
  path.frame = frame;
  path.lanes = lanes;
  path.wait = wait;
  return path;
}

const Op* Warp::park(const Op* target) {
  add_path(target, frame_, active_);
  return nullptr;
}

void Warp::send(LaneMask lanes, const Op* target) {
  add_path(target, frame_, lanes);
  active_ -= lanes;
  idle_ |= lanes;
  next_join_ = std::min(next_join_, target);
}

const Op* Warp::diverge(LaneMask taken, const Op* target, const Op* otherwise) {
  const Op* later = std::max(target, otherwise);
  const Op* earlier = std::min(target, otherwise);
  send(later == target ? taken : active_ - taken, later);
  return later->info->is(Opcode::Exit) ? park(earlier) : go_to(earlier);
}

const Op* Warp::poll(const Op* next) {
  ++polls_;
  if (--polls_left_ != 0) return next;
  polls_left_ = kPollsBeforeSleeping;
  add_path(next, frame_, active_, Wait::Asleep);
  return nullptr;
}

const Op* Warp::stall(const Op* op, const Stall& at) {
  // The loop's own polls, such as a nanosleep, are part of this wait. Those of another path are not.
  if (polls_ < kPollsBeforeSleeping) polls_ = 0;
  // Once one path has made way, all that stall do, or a third would never run.
  turn_is_over_ =
      ++stalls_ % kStallsBeforeSleeping != 0 && std::ranges::none_of(paths_, [](const Path& path) {
        return path.wait == Wait::Asleep && path.stall.region != nullptr;
      });
  paths_.push_back({op + 1, frame_, active_, turn_is_over_ ? Wait::None : Wait::Asleep, {}, {}, nullptr, at});
  return nullptr;
}

const Op* Warp::stop(const Op* op, Fault fault, std::string reason, SourceFrame assertion) {
  cta_.outcome().note({op, 0, 0}, [&] {
    return Stop{{site(op), active_.first()}, fault,   std::move(reason),   {},
                Interruption::None,          active_, std::move(assertion)};
  });
  cta_.outcome().result.fault = fault;
  return nullptr;
}

// ---- Waiting for the other lanes of a warp-wide instruction ----

const Op* Warp::wait_for_members(const Op* op, const Lanes<uint32_t>& members) {
  if (!arrivals_) arrivals_ = std::make_unique<Rendezvous>();
  arrivals_->last_seen.fill(nullptr);
  for (const Path& path : paths_) {
    for (const unsigned lane : path.lanes) arrivals_->last_seen[lane] = path.pc;
  }
  const Value& offered = op->info->sources.front();
  for (const unsigned lane : active_) {
    arrivals_->values[lane] = read(offered, lane);
    arrivals_->poisons[lane] = frame_->poison.at(offered.slot, lane);
  }
  for (LaneMask rest = active_; rest;) {
    const uint32_t mask = members[rest.first()];
    LaneMask alike;
    for (const unsigned lane : rest) alike |= members[lane] == mask ? LaneMask::only(lane) : LaneMask{};
    paths_.push_back({op, frame_, alike, Wait::Members, LaneMask{mask}});
    rest -= alike;
  }
  deferred_ = true;
  return nullptr;
}

// PTX ISA, "shfl.sync": lanes meet at the same kind of instruction with the same mask, wherever it is.
[[gnu::noinline]] void Warp::complete_rendezvous() {
  for (const Path& host : paths_) {
    if (host.wait != Wait::Members) continue;
    const auto attends = [&, members = host.members](const Path& path) {
      return path.wait == Wait::Members && path.members == members &&
             path.pc->info->body == host.pc->info->body;
    };
    LaneMask arrived;
    for (const Path& path : paths_) arrived |= attends(path) ? path.lanes : LaneMask{};
    if ((host.members & live_) - arrived) continue;

    const auto rendezvous = std::make_shared<Rendezvous>(*arrivals_);
    rendezvous->lanes = arrived;
    for (Path& path : paths_) {
      if (!attends(path)) continue;
      path.wait = Wait::None;
      path.rendezvous = rendezvous;
    }
  }
}

// ---- Waiting for other warps ----

// PTX ISA, "bar, barrier": a warp arrives once all its threads that have not exited are there.
void Warp::arrive_at_barrier() {
  if (paths_.empty()) return;
  const BarrierWait& wait = paths_.front().barrier;
  for (const Path& path : paths_) {
    if (path.wait != Wait::Barrier || path.barrier.barrier != wait.barrier) return;
  }
  at_barrier_ = true;
  cta_.arrive(*this, wait);
  if (!wait.blocks) pass_barrier(nullptr);
}

void Warp::pass_barrier(const std::shared_ptr<const Rendezvous>& votes) {
  at_barrier_ = false;
  for (Path& path : paths_) {
    path.wait = Wait::None;
    if (path.barrier.reduces) {
      path.rendezvous = votes;
    } else {
      ++path.pc;
    }
  }
}

bool Warp::has_stalled() const {
  return std::ranges::any_of(paths_, [](const Path& path) { return path.stall.region != nullptr; });
}

void Warp::add_state(Digest& digest) const {
  // A loop that does nothing but wait for an mbarrier may read the clock as it goes round: see RetryWatch.
  if (stalls_ > 1 && has_stalled()) return;
  for (const Path& path : paths_) {
    digest.add(reinterpret_cast<uintptr_t>(path.pc));
    digest.add(path.lanes.bits);
  }
  for (const auto& frame : frames_) {
    digest.add(std::as_bytes(std::span(frame->registers)));
    digest.add(std::as_bytes(std::span(frame->scalars)));
  }
}

}  // namespace ptxemu
