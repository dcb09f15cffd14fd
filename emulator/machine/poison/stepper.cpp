#include "emulator/machine/poison/stepper.h"

#include "emulator/machine/events/access_events.h"
#include "emulator/machine/poison/step.h"
#include "emulator/machine/poison/watch.h"

namespace ptxemu {
namespace {

constexpr uint32_t kFlushesFollowed = 64;

bool any_poison(const RegisterPoison& poison, std::span<const Slot> slots, LaneMask lanes) {
  LaneMask poisoned;
  for (const Slot slot : slots) poisoned |= poison.lanes(slot);
  return static_cast<bool>(poisoned & lanes);
}

bool any_poison(const RegisterPoison& poison, std::span<const Value> values, LaneMask lanes) {
  LaneMask poisoned;
  for (const Value& value : values) poisoned |= poison.lanes(value.slot);
  return static_cast<bool>(poisoned & lanes);
}

// An op with more operands than slots has the rest in its info alone.
bool touches_poison(const RegisterPoison& poison, const Op& op, LaneMask lanes) {
  if (op.info->results.size() + op.info->sources.size() <= Op::kSlots)
    return any_poison(poison, op.slots, lanes);
  return any_poison(poison, op.info->results, lanes) || any_poison(poison, op.info->sources, lanes);
}

}  // namespace

void Stepper::reset() {
  if (!stored_.empty()) stored_.clear();
  flushes_left_ = kFlushesFollowed;
}

const Op* Stepper::step(Warp& warp, const Op* op) {
  RegisterPoison& poison = warp.frame().poison;
  if (warp.tripped_ == nullptr && !warp.cta().single_stepped() && !warp.rendezvous_ &&
      !touches_poison(poison, *op, warp.active() | ~op->preserve)) {
    const Op* next = op->run(warp, op);
    if (warp.tripped_ == nullptr) return next;
  }
  for (InstructionListener* listener : warp.cta().instruction_listeners()) {
    if (!warp.cta().context().watchdog.cancelled()) listener->before_instruction(warp, *op);
    if (warp.cta().context().watchdog.cancelled()) return nullptr;
  }
  // A single-stepped warp without poison needs no more care than to have its values kept.
  if (warp.tripped_ == nullptr && !warp.rendezvous_ && !poison.any()) {
    InstructionEvent event{*op,
                           warp.cta().index(),
                           warp.index(),
                           warp.frame().depth,
                           warp.active(),
                           warp.guard_passes(*op->info),
                           keep_values(warp, op->info->sources, sources_),
                           {},
                           provenance_};
    warp.deferred_ = false;
    const Op* next = op->run(warp, op);
    if (warp.tripped_ == nullptr) {
      event.results = keep_values(warp, op->info->results, results_);
      if (!warp.deferred_) notify(warp, event);
      return next;
    }
  }
  const bool suspect =
      warp.tripped_ != nullptr || warp.rendezvous_ || any_poison(poison, op->info->sources, warp.active());
  return step_fully(warp, op, suspect);
}

const Op* Stepper::step_fully(Warp& warp, const Op* op, bool suspect) {
  Step step(*this, warp, *op);
  step.frame.in_lockstep = false;  // a bad access may give each lane another value
  const OpInfo& info = step.info;
  const uint32_t depth = step.frame.depth;
  warp.deferred_ = false;

  // A conditional branch reads its guard itself, and so does not trip over poison there.
  if (info.guard && step.frame.poison.lanes(info.guard->slot) & step.active) suspect = true;
  const Op* next = nullptr;
  if (!suspect) {
    next = op->run(warp, op);
    suspect = warp.tripped_ != nullptr;
  }
  if (suspect) {
    warp.tripped_ = nullptr;
    if (op->watch != 0 || info.library_answer) {
      for (WriteListener* listener : warp.cta().context().write_listeners)
        listener->on_suspect_float(warp.cta().index());
    }
    if (info.guard) step.report_garbage(PoisonUse::Kind::Branch, *info.guard, step.active);
    if (info.dataflow() == Dataflow::Control) {
      for (const Value& source : info.sources)
        step.report_garbage(PoisonUse::Kind::Branch, source, step.lanes);
    }
    if (info.memory) {
      if (warp.cta().context().follows_accesses()) notify_accesses(warp, *op, step.lanes, step.sources[0]);
      if (warp.cta().faulted()) return nullptr;
      next = access_carefully(step);
    } else if (info.careful != nullptr) {
      next = info.careful(step);
    } else {
      if ((op->watch & Op::kWatchZeros) != 0) step.flushable = flushable_lanes(warp, *op);
      warp.supervised_ = true;
      next = op->run(warp, op);
      warp.supervised_ = false;
    }
  }
  if (warp.deferred_) return next;

  step.keep_results();
  if (suspect && !info.memory && info.careful == nullptr && step.policy.any()) move_poison(step);
  if (suspect && op->watch != 0) sightings_.note(step);
  step.commit_poison();
  notify(warp, {*op, warp.cta().index(), warp.index(), depth, step.active, step.lanes, step.sources,
                step.results, provenance_});
  return next;
}

void Stepper::notify(Warp& warp, const InstructionEvent& event) {
  provenance_.source_lanes = &warp.source_lanes();
  for (InstructionListener* listener : warp.cta().instruction_listeners()) listener->on_instruction(event);
  provenance_.touches.clear();
  provenance_.passings.clear();
}

}  // namespace ptxemu
