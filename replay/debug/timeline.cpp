#include "replay/debug/timeline.h"

#include <algorithm>

#include "emulator/common/address_map.h"
#include "replay/debug/language/evaluate.h"
#include "replay/debug/language/returned.h"
#include "support/command_error.h"

namespace ptxemu::debug {
namespace {

using Stack = std::vector<const Activation*>;

constexpr std::string_view kInterrupted = "Interrupted.";
// In a launch that never ended. The history of a block that goes on for ever would fill all memory.
constexpr uint64_t kStepsBetweenPauses = 2'000'000;

// Whether a move between these two places in the source completes a step.
bool has_gone(ReplayTimeline::StepKind kind, const Stack& from, const Stack& to) {
  if (kind == ReplayTimeline::StepKind::Instruction) return true;
  if (to.empty() || from.empty()) return !to.empty();
  const size_t common = kind == ReplayTimeline::StepKind::OutOfFunction ? from.size() - 1 : from.size();
  if (to.size() < from.size() || (kind == ReplayTimeline::StepKind::Line && to.size() != from.size()))
    return true;
  return !std::equal(from.begin(), from.begin() + common, to.begin(),
                     [](const Activation* a, const Activation* b) { return a->same_line(*b); });
}

bool is_own_step(const BlockHistory::Step& step, uint32_t warp, unsigned lane) {
  return step.warp == warp && step.lanes.has(lane) && !step.op->info->glue;
}

}  // namespace

ReplayTimeline::ReplayTimeline(const capture::Capture& capture)
    : codes(capture), capture_(capture), inferior_(capture) {
  for (size_t i = 0; i < capture.launches().size(); ++i) {
    if (capture.launches()[i].module) launches_.push_back(i);
  }
}

const Moment& ReplayTimeline::moment() const {
  if (state_ != State::Stopped || inferior_.moment() == nullptr)
    throw CommandError("No thread is stopped. Try `start`, or `break` and `run`.");
  return *inferior_.moment();
}

unsigned ReplayTimeline::lane() const { return moment(), lane_; }

std::unique_ptr<LaunchScope> ReplayTimeline::scope(std::optional<size_t> level) {
  if (state_ == State::Stopped)
    return std::make_unique<ThreadScope>(code(), capture_, inferior_, moment(), lane_, level);
  const size_t launch = state_ == State::Start ? launches_.front() : launches_.back();
  if (state_ == State::Start || !inferior_.has_finished(launch)) inferior_.rewind_to(launch);
  if (state_ == State::End && capture_.launches()[launch].ended) {
    const auto never = [](const auto&...) { return false; };
    inferior_.play({never, never, never});
  }
  return std::make_unique<LaunchScope>(codes.of_launch(launch), capture_, launch, inferior_);
}

std::vector<const CaughtFinding*> ReplayTimeline::findings(size_t launch, const KindSet& kinds) {
  const KindSet known = scanner_ ? scanner_->kinds() : KindSet();
  const KindSet wanted = known | kinds | (KindSet::all() - KindSet::with(kOfOrder));  // only that is costly
  if (!scanner_ || !(kinds - known).empty())
    earlier_scanners_.push_back(std::exchange(scanner_, std::make_unique<FindingScanner>(capture_, wanted)));
  std::vector<const CaughtFinding*> found = scanner_->of(launch);
  std::erase_if(found, [&](const CaughtFinding* each) { return !kinds.has(each->finding.kind); });
  return found;
}

// A watchpoint that was set with no thread stopped takes the first launch in which it means some memory.
void ReplayTimeline::bind_watches(size_t launch) {
  for (Breakpoint& point : points) {
    auto* watch = std::get_if<Watch>(&point.what);
    if (watch == nullptr || watch->type) continue;
    try {
      const LaunchScope scope(codes.of_launch(launch), capture_, launch, inferior_);
      const TypedValue datum = evaluate(watch->expression, scope);
      if (!datum.address || space_at(*datum.address) != ptx::Space::Global || scope.bytes_of(datum).empty())
        continue;
      watch->type = datum.type;
      watch->address = datum.address;
      on_watch_bound(point, capture_.launches()[launch].config.number);
    } catch (const CommandError&) {
      continue;
    }
  }
}

// Those since the launch before it.
void ReplayTimeline::pass_calls_before(std::vector<size_t>::const_iterator launch) {
  const size_t first = launch != launches_.begin() ? capture_.launches()[launch[-1]].event : 0;
  const size_t end = launch != launches_.end() ? capture_.launches()[*launch].event : SIZE_MAX;
  const std::vector<capture::CapturedCall>& calls = capture_.library_calls();
  for (auto call = std::ranges::lower_bound(calls, first, {}, &capture::CapturedCall::event);
       call != calls.end() && call->event < end; ++call) {
    for (const Breakpoint& point : points) {
      const auto* watch = std::get_if<Watch>(&point.what);
      if (watch == nullptr || !point.enabled || !watch->address || watch->owner ||
          !call->operation.was_computed)
        continue;
      const auto writes_it = [&](const Tensor& tensor) {
        return tensor.role == Tensor::Role::Output && tensor.reaches(*watch->address, watch->type->bytes);
      };
      if (std::ranges::any_of(call->operation.tensors, writes_it)) on_library_write(point, *call);
    }
  }
}

// When entering the launch: nothing if no point can be hit in it, and otherwise the inferior is rewound to
// its start.
std::optional<BreakpointChecker> ReplayTimeline::checker_for(size_t launch, bool is_entering) {
  const capture::CapturedLaunch& captured = capture_.launches()[launch];
  std::vector<std::pair<unsigned, const CaughtFinding*>> catches;
  const auto add = [&](unsigned number, const KindSet& kinds) {
    for (const CaughtFinding* each : findings(launch, kinds)) {
      if (each->is_in(captured.config)) {
        catches.emplace_back(number, each);
      } else if (is_entering && number != 0) {
        on_host_finding(each->finding);
      }
    }
  };
  for (const Breakpoint& point : points) {
    if (const auto* kinds = std::get_if<KindSet>(&point.what); kinds != nullptr && point.enabled)
      add(point.number, *kinds);
  }
  if (captured.fault) {  // it stops by itself, as a signal would make it
    using enum FindingKind;
    add(0, {OutOfBounds, UseAfterFree, Misaligned, HostPointer, Barrier, Trap, Unsupported});
  }
  const ModuleCode& code = codes.of_launch(launch);
  const bool matters = !catches.empty() || !captured.ended || captured.fault ||
                       std::ranges::any_of(points, [&](const Breakpoint& point) {
                         return BreakpointChecker::could_hit(point, capture_, launch, code);
                       });
  if (is_entering && !matters) return std::nullopt;
  if (is_entering) {
    inferior_.rewind_to(launch);
    bind_watches(launch);
  }
  return BreakpointChecker(capture_, launch, code, inferior_, points, std::move(catches));
}

// False if a block that was not followed wrote watched memory. The inferior is then rewound, to try again.
bool ReplayTimeline::play(BreakpointChecker* checker, std::optional<BlockId> block,
                          const StopPredicate& stop) {
  // Only a block that is followed can be interrupted, and one of a launch that never ended may need to be.
  const bool follows_all = !capture_.launches()[inferior_.launch()].ended;
  const auto follows = [&](const Launch& launch, const BlockId& each) {
    return each == block || follows_all || interrupted ||
           (checker != nullptr && checker->follows(launch, each));
  };
  const auto traps_write = [&](uint64_t address, uint64_t bytes) {
    return checker != nullptr && checker->traps_write(address, bytes);
  };
  if (inferior_.play({follows, std::cref(stop), traps_write}) != Inferior::StopReason::Write) return true;
  checker->follow(inferior_.writer());
  inferior_.rewind_to(inferior_.launch(), inferior_.writer());
  return false;
}

void ReplayTimeline::seek(const Position& position, BreakpointChecker* checker) {
  inferior_.rewind_to(position.launch, position.block);
  while (!play(checker, position.block, [&](const Moment& moment) { return moment.position == position; })) {
  }
  state_ = inferior_.moment() != nullptr ? State::Stopped : State::Start;
  if (state_ != State::Stopped)
    throw CommandError("The launch did not repeat, so the debugger is back at the start.");
}

Hit ReplayTimeline::stop_at(Hit hit) {
  state_ = State::Stopped;
  lane_ = hit.lane;
  return hit;
}

// Runs on from `from`, where the inferior is, or else from the launch's start. Nothing if the launch ends.
std::optional<Hit> ReplayTimeline::run_on(size_t launch, BreakpointChecker checker,
                                          std::optional<Position> from, const StopPredicate& arrived) {
  std::optional<Hit> hit;
  const StopPredicate stop = [&](const Moment& moment) {
    hit = checker.check(moment);
    const bool is_plain =
        !hit || hit->point == 0 ||
        std::holds_alternative<Linespec>(std::ranges::find(points, hit->point, &Breakpoint::number)->what);
    if (arrived && is_plain && (!hit || hit->caught == nullptr)) {
      const bool is_there = arrived(moment);
      if (!is_there && !hit) return false;
      if (!hit) hit = {moment.position, lane_};
    }
    const capture::CapturedLaunch& captured = capture_.launches()[launch];
    const uint64_t step = moment.position.step;
    const auto stop_saying = [&](std::string remark) {
      hit = {.position = moment.position, .lane = moment.active().first(), .remark = std::move(remark)};
    };
    if (!hit && captured.fault && moment.position.after && moment.warp.cta().faulted())
      stop_saying(fmt::format("The kernel stops here: {}.", name_of(*captured.fault)));
    if (!hit && !moment.position.after && interrupted.exchange(false)) stop_saying(std::string(kInterrupted));
    if (!hit && !captured.ended && !moment.position.after && step != 0 && step % kStepsBetweenPauses == 0)
      stop_saying(fmt::format(
          "This launch did not end in the run, and its block is still going after {} steps.", step));
    return hit.has_value();
  };
  while (true) {
    if (from) checker.check(*inferior_.moment());
    if (play(&checker, from ? std::optional(from->block) : std::nullopt, stop)) break;
    if (inferior_.blocks_are_independent()) from.reset();
    if (from) seek(*from, &checker);
  }
  return hit ? std::optional(stop_at(*hit)) : std::nullopt;
}

std::optional<Hit> ReplayTimeline::resume() {
  if (state_ == State::End)
    throw CommandError("This is the end of the capture. Try `reverse-continue`, or `run`.");
  auto next = launches_.begin();
  if (state_ == State::Stopped) {
    const Position from = moment().position;
    if (auto hit = run_on(from.launch, *checker_for(from.launch, false), from, {})) return hit;
    next = std::ranges::upper_bound(launches_, from.launch);
  }
  state_ = State::End;
  for (; next != launches_.end(); ++next) {
    if (interrupted.exchange(false)) {
      go_to_launch(*next);
      return Hit{.position = moment().position, .lane = lane_, .remark = std::string(kInterrupted)};
    }
    std::optional<BreakpointChecker> checker = checker_for(*next, true);
    pass_calls_before(next);
    if (auto hit = checker ? run_on(*next, *checker, {}, {}) : std::nullopt) return hit;
  }
  pass_calls_before(next);
  return std::nullopt;
}

std::optional<Hit> ReplayTimeline::step(StepKind kind) {
  const Stack from = code().user_stack(moment().step());
  return step_to([&](const Stack& to) { return has_gone(kind, from, to); });
}

std::optional<Hit> ReplayTimeline::finish(size_t level) {
  const ModuleCode& here = code();
  std::vector<StackFrame> frames = backtrace(here, moment());
  frames.erase(frames.begin(), frames.begin() + static_cast<ptrdiff_t>(std::min(level, frames.size())));
  std::erase_if(frames, [](const StackFrame& frame) { return frame.activation->is_library; });
  if (frames.size() < 2) throw CommandError("\"finish\" means nothing in the kernel itself.");
  Stack from;
  for (size_t i = frames.size(); i-- > 0;) from.push_back(frames[i].activation);

  const std::optional<PendingCall> call = PendingCall::of(here, frames.front(), lane_);
  std::optional<TypedValue> returned;
  bool has_left = false;
  bool is_in_prologue = false;
  std::optional<Hit> hit = step_to(
      [&](const Stack& to) {
        return has_left = !is_in_prologue && has_gone(StepKind::OutOfFunction, from, to);
      },
      [&](const Moment& moment) {
        is_in_prologue = here.is_prologue(*moment.step().op);  // and so missing from the stack
        if (call && !returned && call->has_returned(moment)) returned = call->value(moment, lane_);
      });
  if (has_left) hit->returned = std::move(returned);
  return hit;
}

std::optional<Hit> ReplayTimeline::step_until(const std::optional<Linespec>& linespec) {
  const Stack from = code().user_stack(moment().step());
  bool has_left = false;
  return step_to([&](const Stack& to) {
    if (to.empty() || from.empty()) return !to.empty();
    if (has_gone(StepKind::OutOfFunction, from, to)) return true;
    if (!linespec) return to[from.size() - 1]->line > from.back()->line;
    const bool is_in =
        std::ranges::any_of(to, [&](const Activation* each) { return linespec->covers(*each); });
    has_left |=
        !is_in || !std::ranges::any_of(from, [&](const Activation* each) { return linespec->covers(*each); });
    return is_in && has_left;
  });
}

// Until the thread that has the focus comes to an instruction whose place in the source fits.
std::optional<Hit> ReplayTimeline::step_to(const std::function<bool(const Stack&)>& is_there,
                                           const std::function<void(const Moment&)>& on_own_step) {
  const Position from = moment().position;
  const uint32_t warp = moment().warp.index();
  const ModuleCode& here = code();
  bool exited = false;
  const StopPredicate arrived = [&](const Moment& moment) {
    if (moment.position.block != from.block || moment.warp.index() != warp) return false;
    if (moment.position.after) return exited = !moment.warp.live().has(lane_);
    if (on_own_step && moment.step().lanes.has(lane_)) on_own_step(moment);
    return is_own_step(moment.step(), warp, lane_) && is_there(here.user_stack(moment.step()));
  };
  if (!moment().warp.live().has(lane_))
    throw CommandError("The thread has exited. Try `continue`, `reverse-step`, or another `thread`.");
  BreakpointChecker checker = *checker_for(from.launch, false);
  checker.break_only_for(from.block, warp, lane_);
  std::optional<Hit> hit = run_on(from.launch, std::move(checker), from, arrived);
  if (!hit) {
    seek(from);
    throw CommandError("The kernel ends before the thread gets any further.");
  }
  if (exited) hit->remark = "The thread has exited.";
  return hit;
}

// The last hit before `until`, from the start of a block or of the launch.
std::optional<Hit> ReplayTimeline::last_hit(size_t launch, BreakpointChecker& checker,
                                            std::optional<BlockId> from, std::optional<Position> until) {
  std::optional<Hit> last;
  const StopPredicate stop = [&](const Moment& moment) {
    std::optional<Hit> hit = checker.check(moment);
    // Going backwards, a write is met from its far side, and the stop is on its near one.
    if (hit && (moment.position != until || moment.position.after)) {
      last = std::move(hit);
      last->position.after = false;
    }
    return moment.position == until || interrupted;
  };
  inferior_.rewind_to(launch, from);
  while (!play(&checker, until ? std::optional(until->block) : std::nullopt, stop)) {
  }
  return last;
}

std::optional<Hit> ReplayTimeline::resume_backwards() {
  if (state_ == State::Start) throw CommandError("This is the start of the capture.");
  const std::optional<Position> now =
      state_ == State::Stopped ? std::optional(moment().position) : std::nullopt;
  std::optional<Hit> hit;
  auto later = launches_.end();
  if (now) {
    BreakpointChecker checker = *checker_for(now->launch, false);
    if (inferior_.blocks_are_independent()) hit = last_hit(now->launch, checker, now->block, now);
    if (!hit) hit = last_hit(now->launch, checker, {}, now);
    later = std::ranges::find(launches_, now->launch);
  }
  state_ = State::Start;
  while (!hit && !interrupted) {
    pass_calls_before(later);
    if (later == launches_.begin()) break;
    std::optional<BreakpointChecker> checker = checker_for(*--later, true);
    if (checker) hit = last_hit(*later, *checker, {}, {});
  }
  if (interrupted.exchange(false)) {
    now ? seek(*now) : void(state_ = State::End);
    throw CommandError("{}", kInterrupted);
  }
  if (!hit) return std::nullopt;
  seek(hit->position);
  std::swap(hit->old_value, hit->new_value);
  return stop_at(*hit);
}

// The last one that the focused thread hit. It may leave the inferior anywhere.
std::optional<Hit> ReplayTimeline::last_own_breakpoint() {
  const Position now = moment().position;
  const bool could_hit = std::ranges::any_of(points, [&](const Breakpoint& point) {
    return std::holds_alternative<Linespec>(point.what) &&
           BreakpointChecker::could_hit(point, capture_, now.launch, code());
  });
  if (!could_hit) return std::nullopt;
  BreakpointChecker checker(capture_, now.launch, code(), inferior_, points, {});
  checker.ignore_watches();
  checker.break_only_for(now.block, moment().warp.index(), lane_);
  return last_hit(now.launch, checker, now.block, now);
}

// To the start of the line, or of the one before if it is there already.
std::optional<Hit> ReplayTimeline::step_backwards(StepKind kind) {
  Position target = moment().position;
  const std::vector<BlockHistory::Step>& steps = moment().history.steps();
  const uint32_t warp = moment().warp.index();
  Stack stack = code().user_stack(moment().step());
  if (kind == StepKind::OutOfFunction && stack.size() < 2)
    throw CommandError("\"reverse-finish\" means nothing in the kernel itself.");
  std::optional<uint64_t> found;
  for (uint64_t i = target.step + (target.after ? 1 : 0); i-- > 0;) {
    if (!is_own_step(steps[i], warp, lane_)) continue;
    Stack there = code().user_stack(steps[i]);
    if (kind != StepKind::Instruction && (there.empty() || code().is_prologue(*steps[i].op))) continue;
    const bool has_left = has_gone(kind, stack, there);
    if (has_left && found && kind != StepKind::OutOfFunction) break;
    found = i;
    if (has_left && (kind == StepKind::Instruction || kind == StepKind::OutOfFunction)) break;
    if (!has_left) continue;
    if (kind == StepKind::LineOverCalls && there.size() > stack.size()) there.resize(stack.size());
    stack = std::move(there);
  }
  if (!found) throw CommandError("This is the thread's first instruction.");
  target.step = *found;
  target.after = false;
  const std::optional<Hit> passed = last_own_breakpoint();
  Hit hit = passed && passed->position.step >= target.step ? *passed : Hit{target, lane_};
  seek(hit.position);
  return hit;
}

void ReplayTimeline::go_to_launch(size_t launch) {
  state_ = State::Start;
  inferior_.rewind_to(launch);
  bind_watches(launch);
  play(nullptr, BlockId{}, [&code = codes.of_launch(launch)](const Moment& moment) {
    return !moment.info().glue && !code.is_prologue(*moment.step().op);
  });
  if (inferior_.moment() == nullptr) throw CommandError("That launch runs no instruction.");
  stop_at({.lane = inferior_.moment()->active().first()});
}

bool ReplayTimeline::go_to_thread(uint64_t cta, uint32_t thread) {
  const Position now = moment().position;
  const BlockId block{now.block.child, cta};
  const uint32_t warp = thread / kWarpSize;
  const unsigned lane = thread % kWarpSize;
  if (block == now.block && warp == moment().warp.index() && moment().active().has(lane))
    return lane_ = lane, true;

  const Op* op = moment().step().op;
  const auto is_visit = [&, own_warp = moment().warp.index()](const BlockHistory::Step& step) {
    return step.op == op && step.warp == own_warp && step.lanes.has(lane_);
  };
  const uint64_t visit = std::ranges::count_if(moment().history.steps(), is_visit);
  uint64_t visits = 0;
  std::optional<Position> best;
  inferior_.rewind_to(now.launch, block);
  play(nullptr, block, [&](const Moment& moment) {
    if (moment.position.block != block || moment.warp.index() != warp) return false;
    if (moment.position.after) return !moment.warp.live().has(lane);
    if (!moment.step().lanes.has(lane)) return false;
    if (moment.step().op == op) ++visits;
    const bool is_nearer = visits == 0 && !moment.info().glue && (!best || best->step < now.step);
    if (moment.step().op == op || is_nearer) best = moment.position;
    return visits == std::max<uint64_t>(visit, 1) || interrupted.exchange(false);
  });
  if (best) best->after = now.after && visits != 0;
  seek(best.value_or(now));
  if (!best) throw CommandError("That thread never runs.");
  lane_ = lane;
  return visits != 0;
}

}  // namespace ptxemu::debug
