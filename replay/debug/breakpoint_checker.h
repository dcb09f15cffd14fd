// Decides, at each moment of one launch, whether a breakpoint, watchpoint or catchpoint is hit.
#pragma once

#include <set>

#include "replay/debug/breakpoints.h"
#include "replay/debug/finding_scanner.h"

namespace ptxemu::debug {

struct Hit {
  Position position;
  unsigned lane = 0;
  unsigned point = 0;  // its number; 0 if something else stopped the run
  const CaughtFinding* caught = nullptr;
  std::string old_value;  // of a watchpoint
  std::string new_value;
  std::string remark;
  std::optional<TypedValue> returned;  // by the function that `finish` left
};

class BreakpointChecker {
 public:
  // The inferior must be in that launch.
  BreakpointChecker(const capture::Capture& capture, size_t launch, const ModuleCode& code,
                    const Inferior& inferior, const std::vector<Breakpoint>& points,
                    std::vector<std::pair<unsigned, const CaughtFinding*>> catches);

  static bool could_hit(const Breakpoint& point, const capture::Capture& capture, size_t launch,
                        const ModuleCode& code);

  // While one thread is being stepped, the others pass breakpoints by.
  void break_only_for(const BlockId& block, uint32_t warp, unsigned lane) { stepped_ = {block, warp, lane}; }
  void ignore_watches() { watches_.clear(); }

  bool follows(const Launch& launch, const BlockId& block) const;
  bool traps_write(uint64_t address, uint64_t bytes) const;
  void follow(const BlockId& block);  // because it made such a write

  // Call it at every moment of a followed block, starting before an op: a watchpoint compares before with
  // after.
  std::optional<Hit> check(const Moment& moment);

 private:
  struct Thread {
    BlockId block;
    uint32_t warp = 0;
    unsigned lane = 0;
  };

  bool may_hold(const Breakpoint& point, const Launch& launch, const BlockId& block) const;
  bool holds(const Breakpoint& point, const Moment& moment, unsigned lane, Hit& hit) const;
  std::optional<Hit> check_breakpoint(const Breakpoint& point, const Moment& moment) const;
  std::optional<Hit> check_watchpoint(size_t index, const Moment& moment);
  std::optional<std::string> watched_bytes(const Watch& watch, const Moment& moment) const;

  const capture::Capture& capture_;
  const size_t launch_;
  const ModuleCode& code_;
  const Inferior& inferior_;
  std::vector<const Breakpoint*> breakpoints_;
  std::vector<const Breakpoint*> watches_;
  std::vector<std::optional<std::string>> before_;  // what each of those held before the op
  std::vector<std::pair<unsigned, const CaughtFinding*>> catches_;
  std::set<BlockId> writers_;
  std::optional<Thread> stepped_;
};

}  // namespace ptxemu::debug
