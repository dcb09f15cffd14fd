#include "emulator/jit/handover.h"

#include <algorithm>
#include <exception>

#include "emulator/jit/backoff.h"
#include "emulator/jit/fetch.h"
#include "emulator/jit/scalars.h"
#include "emulator/machine/exec/cta.h"

namespace ptxemu::jit {
namespace {

constexpr uint32_t kLoopTurnsInOneGo = 1 << 14;
constexpr uint32_t kTurnsThatPay = 3;
constexpr uint32_t kOpsThatPay = 48;

// One stay in compiled code.
class CompiledRun : Context {
 public:
  [[gnu::always_inline]] CompiledRun(const Plan& plan, Warp& warp)
      : Context{warp.active().bits,
                0,
                kLoopTurnsInOneGo,
                warp.frame().start,
                &warp.cta().stepper().flushes_left(),
                warp.banks(),
                warp.frame().rows.data(),
                warp.frame().poison.summary(),
                on_call,
                on_fetch,
                on_mark_clean,
                on_overwrite,
                &warp.log(),
                plan.logged.data(),
                warp.index(),
                on_full_log},
        plan_(plan),
        warp_(warp),
        frame_(warp.frame()),
        ops_(frame_.routine.ops.data()) {
    if (plan.minds_poison) {
      poisons = frame_.poison.all();
      wanted_nans = warp.cta().stepper().sightings().wanted(warp.cta().context());
    }
    if (plan.no_frames.empty()) return;
    const std::vector<uint32_t>& frames = warp.cta().context().frame_bytes;
    frame_bytes = frames.empty() ? plan.no_frames.data() : frames.data();
    spare_stack_bytes = warp.spare_stack_bytes();
  }

  [[gnu::always_inline]] const Op* run(Entry entry, uint32_t tracelet) {
    tracelet = entry(this, tracelet, reinterpret_cast<std::byte*>(frame_.registers.data()),
                     frame_.scalars.data(), warp_.windows());
    if (exception_) [[unlikely]]
      std::rethrow_exception(exception_);
    if (tracelet == kLeftByCall) return next_;
    tell_of_exchange();
    retire();
    if (tracelet == kAllExited) return nullptr;
    const Plan::Tracelet& at = plan_.tracelets[tracelet];
    give_back(at.live, at);
    return turns_left == 0 ? warp_.park(ops_ + at.op) : ops_ + at.op;
  }

  // Whether it got far enough to have been worth a `take_over`.
  bool paid(const Op* start) const {
    return left_at_ == nullptr || kLoopTurnsInOneGo - turns_left >= kTurnsThatPay ||
           left_at_ - start >= kOpsThatPay;
  }

 private:
  // No exception can pass through compiled code.
  template <class Action>
  static auto guarded(Context* context, Action action) noexcept {
    CompiledRun& run = *static_cast<CompiledRun*>(context);
    try {
      return action(run);
    } catch (...) {
      run.exception_ = std::current_exception();
      if (run.log->is_on()) run.log->cursor = run.log->limit;  // the code goes on for a while
      return decltype(action(run)){};
    }
  }

  static uint32_t on_call(Context* context, uint32_t op) {
    return guarded(context, [&](CompiledRun& run) { return run.run_handler(run.ops_ + op); }) ? 1 : 0;
  }

  static const std::byte* on_fetch(Context* context, uint32_t fetch, uint64_t base, uint32_t lanes) {
    return guarded(context, [&](CompiledRun& run) {
      return fetch_slowly(run.plan_, run.plan_.fetches[fetch], run.warp_, base, {lanes});
    });
  }

  static void on_mark_clean(const Window* window, uint64_t offset, uint64_t bytes) {
    window->shadow->mark_clean(window->shadow_offset + offset, bytes);
  }

  static void on_overwrite(Context* context, uint32_t tracelet) {
    CompiledRun& run = *static_cast<CompiledRun*>(context);
    for (const Slot slot : run.plan_.tracelets[tracelet].overwritten)
      run.frame_.poison.clear(slot, {run.active});
    run.poisoned = run.frame_.poison.summary();
  }

  static void on_full_log(Context* context) {
    guarded(context, [](CompiledRun& run) {
      run.log->make_room();
      return true;
    });
  }

  void retire() {
    if (exited == 0) return;
    warp_.activate({std::exchange(exited, 0)});
    warp_.exit();
  }

  // Leaves the warp as the interpreter would have it.
  [[gnu::noinline]] void give_back(const Plan::Scalars& live, const Plan::Tracelet& tracelet) {
    left_at_ = ops_ + tracelet.op;
    spread_scalars(plan_, live, warp_, {active});
    warp_.activate({active});
    for (const Plan::Parking& parking : tracelet.parkings) {
      const LaneMask lanes{static_cast<uint32_t>(std::exchange(frame_.scalars[parking.mask], 0))};
      if (!lanes) continue;
      const Plan::Tracelet& place = plan_.tracelets[parking.tracelet];
      spread_scalars(plan_, place.live, warp_, lanes);
      warp_.send(lanes, ops_ + place.op);
    }
    if (!tracelet.polls) warp_.come_back_at_next_turn();
  }

  void tell_of_exchange() {
    if (std::exchange(has_exchanged, 0) != 0) [[unlikely]]
      notify_listeners(SyncEvent{SyncEvent::Kind::Exchange, warp_, nullptr, LaneMask::all()});
  }

  bool run_handler(const Op* op) {
    tell_of_exchange();
    retire();
    // An op that may let other lanes run, or send some away, must find the waiting ones among the warp's
    // paths.
    if (frame_.lanes.bits != active && steers(*op->info)) [[unlikely]]
      return leave(op, op);
    warp_.activate({active});
    const Op* next = op->run(warp_, op);
    return next == op + 1 || recover(op, next);
  }

  static bool steers(const OpInfo& info) { return info.control() != Control::Next; }

  [[gnu::noinline]] bool recover(const Op* op, const Op* next) {
    // A bad access looks at the registers that its address came from.
    if (warp_.has_tripped() && op->info->memory)
      spread_scalars(plan_, plan_.calls[plan_.call_at[op - ops_]].live_after, warp_, {active});
    if (warp_.has_tripped()) next = warp_.cta().stepper().step(warp_, op);
    // A loop that has gone to sleep may be stuck, which is judged by its registers.
    if (next != nullptr || !steers(*op->info) || op->info->is(Opcode::Poll)) {
      poisoned = frame_.poison.summary();
      return (next == op + 1 && (poisoned.cells == 0 || plan_.minds_poison)) || leave(op, next);
    }
    // Most likely at a barrier, after which the same lanes will come straight back.
    frame_.suspended_at = op;
    frame_.suspended_lanes = {active};
    return false;
  }

  [[gnu::noinline]] bool leave(const Op* op, const Op* next) {
    const Plan::Call& call = plan_.calls[plan_.call_at[op - ops_]];
    give_back(call.live_after, plan_.tracelets[call.tracelet]);
    next_ = next;
    return false;
  }

  const Plan& plan_;
  Warp& warp_;
  Frame& frame_;
  const Op* ops_;
  const Op* next_ = nullptr;
  const Op* left_at_ = nullptr;  // if the registers were given back
  std::exception_ptr exception_;
};

// Where the code expects a path of the warp's frame, if it does.
const Plan::Parking* parking_of(const Plan& plan, const Plan::Tracelet& tracelet, const Warp::Path& path) {
  if (path.wait != Warp::Wait::None || path.rendezvous) return nullptr;
  const uint32_t place = plan.tracelet_at[path.pc - path.frame->routine.ops.data()];
  const auto parking = std::ranges::find(tracelet.parkings, place, &Plan::Parking::tracelet);
  return parking != tracelet.parkings.end() ? &*parking : nullptr;
}

// Takes in the frame's lanes, if all are where the code expects them and their registers have the shapes that
// it does.
bool take_over(const Plan& plan, const Plan::Tracelet& tracelet, Warp& warp) {
  Frame& frame = warp.frame();
  LaneMask missing = frame.lanes - warp.active();
  // It would be back within a turn.
  if (missing && tracelet.polls) return false;
  for (const Warp::Path& path : warp.paths()) {
    if (path.frame == &frame && parking_of(plan, tracelet, path) != nullptr) missing -= path.lanes;
  }
  if (missing) return false;

  thread_local std::vector<bool> collected;
  collected.assign(plan.words, false);
  const auto collect = [&](const Plan::Scalars& scalars, LaneMask lanes) {
    return std::ranges::all_of(scalars, [&](uint32_t scalar) {
      const uint32_t word = plan.scalars[scalar].word;
      const bool again = collected[word];
      collected[word] = again || !plan.scalars[scalar].shape.constant;
      return collect_scalar(plan, scalar, warp, lanes, again);
    });
  };
  if (!collect(tracelet.live, warp.active())) return false;
  for (const Warp::Path& path : warp.paths()) {
    if (path.frame == &frame &&
        !collect(plan.tracelets[parking_of(plan, tracelet, path)->tracelet].live, path.lanes))
      return false;
  }
  for (const Warp::Path& path : warp.paths()) {
    if (path.frame == &frame) frame.scalars[parking_of(plan, tracelet, path)->mask] |= path.lanes.bits;
  }
  warp.drop_paths_in_frame();
  return true;
}

[[gnu::noinline]] const Op* join_late(const Plan& plan, Entry entry, Warp& warp, const Op* op,
                                      uint32_t tracelet) {
  Backoff& backoff = Backoff::at(op);
  if (backoff.declines()) return op;
  if (!take_over(plan, plan.tracelets[tracelet], warp)) {
    backoff.learn(false);
    return op;
  }
  CompiledRun run(plan, warp);
  const Op* next = run.run(entry, tracelet);
  backoff.learn(run.paid(op));
  return next;
}

// Gives a frame that waits in compiled code its registers back.
void wake(Warp& warp) {
  Frame& frame = warp.frame();
  const Op* suspended = std::exchange(frame.suspended_at, nullptr);
  if (suspended == nullptr) return;
  const Plan& plan = plan_of(frame);
  spread_scalars(plan, plan.calls[plan.call_at[suspended->info->index()]].live_after, warp,
                 frame.suspended_lanes);
}

[[gnu::noinline]] void lay_out_scalars(const Plan& plan, Warp& warp) {
  wake(warp);
  warp.frame().keeper = &plan;
  warp.frame().scalars.assign(plan.words + 1, 0);
}

bool may_enter(const Plan& plan, uint32_t tracelet, Warp& warp) {
  const RegisterPoison& poison = warp.frame().poison;
  // A SpinWatch must see every access, and code reaches its frame's memory unseen.
  return tracelet != Plan::kNone && warp.rendezvous() == nullptr && !warp.cta().memory().sample() &&
         (!poison.any() ||
          (plan.minds_poison && !poison.summary().meets(plan.tracelets[tracelet].cells, warp.active())));
}

}  // namespace

const Op* run_compiled(const Plan& plan, Entry entry, Warp& warp, const Op* op) {
  Frame& frame = warp.frame();
  frame.in_lockstep = false;
  if (frame.keeper != &plan) lay_out_scalars(plan, warp);
  const Op* ops = frame.routine.ops.data();
  const uint32_t tracelet = plan.tracelet_at[op - ops];
  const bool enters = may_enter(plan, tracelet, warp);
  const bool scalars_are_ready = frame.suspended_at != nullptr ? op == frame.suspended_at + 1
                                                               : op == ops && plan.tracelets[0].live.empty();
  if (enters && scalars_are_ready && warp.active() == frame.lanes) {
    frame.suspended_at = nullptr;
    return CompiledRun(plan, warp).run(entry, tracelet);
  }
  wake(warp);
  return enters ? join_late(plan, entry, warp, op, tracelet) : op;
}

}  // namespace ptxemu::jit
