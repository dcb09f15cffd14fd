// What the debugger's commands give back. A front end turns these into text.
//
// As in gdb/MI, the value of an expression is a string, since only its scope can follow its pointers. One
// that cannot be evaluated is its error in angle brackets. Pointers hold until the next command.
#pragma once

#include "replay/debug/breakpoint_checker.h"
#include "replay/query/why.h"

namespace ptxemu::debug {

struct NamedValue {
  std::string name;
  std::string value;
};
struct RegisterValue {
  std::string name;
  ptx::Type type{};
  uint64_t bits = 0;
};
struct PtxLine {
  uint32_t line = 0;
  std::string text;
  bool is_current = false;
  bool has_run = false;                 // if it is
  const Activation* heading = nullptr;  // the source line that starts here, in a disassembly
};
using Displays = std::map<unsigned, NamedValue>;

// ---- Execution ----

struct Stopped {
  enum class Focus : uint8_t { Kept, Switched, SwitchedElsewhere };  // the last: not to the same instruction
  struct Returned {
    TypeRef type;
    std::optional<std::string> value;  // if it is recorded
  };

  Hit hit;
  std::optional<Breakpoint> point;  // that was hit
  ThreadName thread;
  Activation place;
  std::optional<PtxLine> instruction;  // where a line says too little
  Displays displays;
  Focus focus = Focus::Kept;
  std::optional<Returned> returned;  // by `finish`
};
struct RanOut {
  bool at_end = false;  // of the capture, or else at its start
  std::vector<Breakpoint> unbound_watches;
};
struct WatchBound {
  const Breakpoint* point = nullptr;
  uint64_t launch = 0;
};
struct LibraryWrite {  // to watched memory, with no instruction to stop at
  const Breakpoint* point = nullptr;
  const capture::CapturedCall* call = nullptr;
};
struct BreakpointSet {
  const Breakpoint* point = nullptr;
};

// ---- Code ----

struct FrameSummary {
  size_t level = 0;
  const Activation* place = nullptr;
  bool is_inlined = false;
};
struct Backtrace {
  std::vector<FrameSummary> frames;
  std::optional<Activation> launched_by;
};
struct SelectedFrame {
  FrameSummary frame;
  std::optional<ThreadName> thread;
};
struct SourceListing {
  std::string file;
  uint32_t first = 0;
  uint32_t count = 0;
  uint32_t current = 0;  // the line of this file that the thread is at, or 0
};

// ---- Data ----

struct ValueRow {
  std::optional<uint64_t> address;  // none for the one value of an expression
  std::vector<std::string> values;

  bool operator==(const ValueRow&) const = default;
};
struct LaneValues {
  std::vector<ValueRow> lanes;
};
struct Variables {
  bool are_arguments = false;
  std::vector<NamedValue> values;
};
struct Operands {
  PtxLine instruction;
  std::vector<RegisterValue> sources;
  std::vector<RegisterValue> results;
};
using LineValues =
    std::map<std::pair<std::string, uint32_t>, std::vector<RegisterValue>>;  // by file and line
struct Why {
  std::optional<NamedValue> value;
  std::shared_ptr<const trace::Trace> trace;  // which the explanation points into
  trace::Explanation explanation;
};

// ---- The run ----

struct LaunchList {
  std::vector<const capture::CapturedLaunch*> launches;
  const capture::CapturedLaunch* current = nullptr;
  std::span<const capture::CapturedCall> calls;  // of libraries, between them
};
struct WarpSummary {
  Dim3 first_thread;
  LaneMask live;
  std::optional<LaneMask> active;          // only of the warp that has the focus
  const ptx::Instruction* last = nullptr;  // that it came to; null if it has not started
  const Activation* place = nullptr;       // null in a library
};

using Answer = std::variant<std::monostate, Stopped, RanOut, WatchBound, LibraryWrite, BreakpointSet,
                            std::vector<Breakpoint>, Backtrace, SelectedFrame, SourceListing,
                            std::vector<PtxLine>, NamedValue, Displays, std::vector<ValueRow>, LaneValues,
                            TypeRef, Variables, Operands, std::vector<RegisterValue>, LineValues, Why,
                            LaunchList, std::vector<WarpSummary>, std::vector<const Finding*>>;

}  // namespace ptxemu::debug
