// Forward and reverse execution of a capture.
//
// Nothing runs backwards. A replay is deterministic, so a Position names the same state in every run, and
// going back is running again up to it. To reverse-continue, a first run notes the last hit before the
// current position, and a second stops there. It tries the current block, then the launch, then each earlier
// launch. A reverse step needs no first run, since the block's history says where the thread has been.
//
// Following a block is slow, so only those that could hit a breakpoint are followed. When another is about to
// write to watched memory, the inferior is rewound, and runs again with that block followed too.
#pragma once

#include <atomic>
#include <functional>

#include "replay/debug/breakpoint_checker.h"

namespace ptxemu::debug {

inline std::atomic<bool> interrupted = false;  // by Ctrl-C

class ReplayTimeline {
 public:
  enum class State : uint8_t { Start, Stopped, End };
  enum class StepKind : uint8_t { Instruction, Line, LineOverCalls, OutOfFunction };

  explicit ReplayTimeline(const capture::Capture& capture);

  State state() const { return state_; }
  bool is_stopped() const { return state_ == State::Stopped; }
  // These three throw unless a thread is stopped.
  const Moment& moment() const;
  unsigned lane() const;
  const ModuleCode& code() { return codes.of_launch(moment().position.launch); }
  // The focused thread's. Before the first launch or after the last, that launch's.
  std::unique_ptr<LaunchScope> scope(std::optional<size_t> level = {});
  const Inferior& inferior() const { return inferior_; }
  const std::vector<size_t>& launches() const { return launches_; }  // that can be run

  void restart() { state_ = State::Start; }
  // Each gives the hit that stopped it, if one did.
  std::optional<Hit> resume();
  std::optional<Hit> resume_backwards();
  std::optional<Hit> step(StepKind kind);
  // Out of the function at this level of the backtrace, or else the nearest of the user's that led to it.
  std::optional<Hit> finish(size_t level);
  // gdb's `until`: to that line, or without one to any later line; or else out of the function.
  std::optional<Hit> step_until(const std::optional<Linespec>& linespec);
  std::optional<Hit> step_backwards(StepKind kind);
  void go_to_launch(size_t launch);
  // To that thread's visit of the current instruction. False if it makes none, and is then at about this
  // time.
  bool go_to_thread(uint64_t cta, uint32_t thread);

  std::vector<const CaughtFinding*> findings(size_t launch, const KindSet& kinds);

  CaptureCode codes;
  std::vector<Breakpoint> points;
  std::function<void(const Breakpoint&, uint64_t launch)> on_watch_bound;  // to its address, by that launch
  std::function<void(const Finding&)> on_host_finding;  // caught, but with no instruction to stop at

  std::function<void(const Breakpoint&, const capture::CapturedCall&)> on_library_write;

 private:
  using StopPredicate = std::function<bool(const Moment&)>;

  std::optional<BreakpointChecker> checker_for(size_t launch, bool is_entering);
  void bind_watches(size_t launch);
  void pass_calls_before(std::vector<size_t>::const_iterator launch);
  bool play(BreakpointChecker* checker, std::optional<BlockId> block, const StopPredicate& stop);
  void seek(const Position& position, BreakpointChecker* checker = nullptr);
  std::optional<Hit> run_on(size_t launch, BreakpointChecker checker, std::optional<Position> from,
                            const StopPredicate& arrived);
  std::optional<Hit> last_hit(size_t launch, BreakpointChecker& checker, std::optional<BlockId> from,
                              std::optional<Position> until);
  std::optional<Hit> last_own_breakpoint();
  std::optional<Hit> step_to(const std::function<bool(const std::vector<const Activation*>&)>& is_there,
                             const std::function<void(const Moment&)>& on_own_step = {});
  Hit stop_at(Hit hit);

  const capture::Capture& capture_;
  std::vector<size_t> launches_;
  Inferior inferior_;
  std::unique_ptr<FindingScanner> scanner_;
  std::vector<std::unique_ptr<FindingScanner>> earlier_scanners_;  // hits may still point into them
  State state_ = State::Start;
  unsigned lane_ = 0;
};

}  // namespace ptxemu::debug
