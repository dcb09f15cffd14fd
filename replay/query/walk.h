// Goes through the part of a trace that a filter lets through, in order, in bounded memory.
#pragma once

#include <optional>
#include <string>

#include "emulator/checks/finding.h"
#include "emulator/record/trace.h"

namespace ptxemu::trace {

struct LineFilter {
  std::string file;  // may leave out leading folders; empty for any of the user's files
  Range lines;
};

Problem parse(std::string_view text, std::optional<LineFilter>& filter);  // [FILE:]N[-M]

struct Filter : Selection {
  std::optional<Dim3> thread;
  std::optional<LineFilter> line;
  Range children;  // see Launch::child
  Range steps;
  bool glue = false;        // whether to visit glue ops too
  bool non_finite = false;  // see Hints

  static Filter of_step(const ThreadName& thread, uint64_t step);

  bool leaves_out_grids() const { return narrows() || children != Range{}; }
  bool selects(const Definitions& definitions, const Launch& launch) const {
    return children.has(launch.child) &&
           has_launch(launch.number, definitions.kernel_name(launch), launch.grid);
  }
};

// A step and its circumstances.
struct Visit {
  const Event& event;  // the launch's
  const Launch& launch;
  const Step& step;
  LaneMask wanted;  // the active lanes that the filter lets through
  LaneMask lanes;   // those of them that executed
  Id stack;         // the op's own; or in a library's function that was not inlined, that of the user's call

  Dim3 block() const { return launch.grid.at(step.cta); }
  Dim3 thread(unsigned lane) const { return launch.block.at(uint64_t{step.warp} * kWarpSize + lane); }
};

// Each call returns whether to go on.
class Visitor {
 public:
  virtual ~Visitor() = default;
  // If the filter narrows by more than steps, this gets only the ends of the launches that it selects.
  virtual bool on_event(const Event& /*event*/) { return true; }
  virtual bool on_step(const Visit& visit) = 0;
};

Result<void> walk(Trace& trace, const Filter& filter, Visitor& visitor);

// Goes through the timeline alone, for as long as `visit` returns true.
Result<void> each_event(Trace& trace, const std::function<bool(const Event&)>& visit);

}  // namespace ptxemu::trace
