// The debugger's commands, and the state that they share.
//
// A command takes the rest of its line, and returns an Answer or throws a CommandError. What it has to tell
// before it ends, such as each stop of `step 5` but the last, goes to `notify`, like an async record of
// gdb/MI.
#pragma once

#include "replay/debug/answers.h"
#include "replay/debug/timeline.h"
#include "report/source_lines.h"
#include "support/command_error.h"

namespace ptxemu::debug {

struct Debugger {
  explicit Debugger(const capture::Capture& opened);

  ThreadName thread() const;  // that has the focus
  PtxLine instruction() const;
  std::vector<StackFrame> stack() { return backtrace(timeline.code(), timeline.moment()); }
  Activation selected_activation();  // with no thread stopped, the start of the first kernel
  std::unique_ptr<LaunchScope> scope() { return timeline.scope(level); }
  ThreadScope thread_scope(std::optional<unsigned> lane = {});

  const capture::Capture& capture;
  ReplayTimeline timeline;
  SourceLines sources;
  std::function<void(const Answer&)> notify = [](const Answer&) {};
  std::optional<size_t> level;  // the selected frame; by default the user's innermost
  unsigned points_made = 0;
  std::map<unsigned, std::string> displays;  // by number
  unsigned displays_made = 0;
  std::string list_file;  // where `list` goes on
  uint32_t list_line = 0;
};

struct DebuggerCommand {
  std::string_view name;
  std::string_view alias;
  std::string_view arguments;
  std::string_view help;
  Answer (*run)(Debugger&, const std::string& arguments) = nullptr;
  bool repeats = false;  // on an empty line
};
using Commands = std::span<const DebuggerCommand>;

// Each has a file in commands/.
Commands motion_commands();
Commands breakpoint_commands();
Commands source_commands();
Commands data_commands();
Commands info_commands();  // what follows `info`
Answer why(Debugger& debugger, const std::string& text);
Displays evaluate_displays(Debugger& debugger);

std::string value_or_error(const std::function<std::string()>& evaluate);

}  // namespace ptxemu::debug
