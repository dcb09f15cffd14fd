// Moves through a capture, forwards and backwards.
#pragma once

#include <atomic>
#include <functional>

#include "replay/debug/breakpoint_checker.h"

namespace ptxemu::debug {

inline std::atomic<bool> interrupted = false;  // by Ctrl-C

class Timeline {
 public:
  enum class Place : uint8_t { Start, Stopped, End };
  enum class Stride : uint8_t { Instruction, Line, LineOverCalls, OutOfFunction };

  explicit Timeline(const capture::Capture& capture);

  Place place() const { return place_; }
  // These three complain unless a thread is stopped.
  const Moment& moment() const;
  unsigned lane() const;
  const Code& code() { return codes.of_launch(moment().position.launch); }
  // Of the thread that has the focus; or before the first launch or after the last, of that launch.
  std::unique_ptr<LaunchScope> scope(std::optional<size_t> level = {}, std::optional<unsigned> lane = {});
  const Inferior& inferior() const { return inferior_; }
  const std::vector<size_t>& launches() const { return launches_; }  // that can be run

  void restart() { place_ = Place::Start; }
  // Each gives the hit that stopped it, if one did.
  std::optional<Hit> resume();
  std::optional<Hit> resume_backwards();
  std::optional<Hit> step(Stride stride);
  // Out of the function at this level of the backtrace, or else the nearest of the user's that led to it.
  std::optional<Hit> finish(size_t level);
  // To the spot, or without one to a later line of the function, as out of a loop; or until the function
  // returns.
  std::optional<Hit> step_until(const std::optional<Linespec>& spot);
  std::optional<Hit> step_backwards(Stride stride);
  void go_to_launch(size_t launch);
  // To where that thread is at the current instruction, or else at about this time. Returns whether it is
  // there.
  bool go_to_thread(uint64_t cta, uint32_t thread);

  std::vector<const CaughtFinding*> findings(size_t launch, const KindSet& kinds);

  Codes codes;
  std::vector<Breakpoint> points;
  std::function<void(const std::string&)> say;
  std::function<void(const CaughtFinding&)> show;  // a finding that has no moment to stop at

 private:
  using Stop = std::function<bool(const Moment&)>;

  std::optional<BreakpointChecker> checker_for(size_t launch, bool is_entering);
  void bind_watches(size_t launch);
  bool play(BreakpointChecker* checker, std::optional<BlockId> block, const Stop& stop);
  void seek(const Position& position, BreakpointChecker* checker = nullptr);
  std::optional<Hit> run_on(size_t launch, BreakpointChecker checker, std::optional<Position> from,
                            const Stop& arrived);
  std::optional<Hit> last_hit(size_t launch, BreakpointChecker& checker, std::optional<BlockId> from,
                              std::optional<Position> until);
  std::optional<Hit> last_own_breakpoint();
  std::optional<Hit> step_to(const std::function<bool(const std::vector<const Activation*>&)>& is_there,
                             const std::function<void(const Moment&)>& on_own_step = {});
  Hit stop_at(Hit hit);

  const capture::Capture& capture_;
  std::vector<size_t> launches_;
  Inferior inferior_;
  std::unique_ptr<FindingScanner> catches_;
  std::vector<std::unique_ptr<FindingScanner>> earlier_catches_;  // hits may still point into them
  Place place_ = Place::Start;
  unsigned lane_ = 0;
};

}  // namespace ptxemu::debug
