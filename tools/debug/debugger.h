// What the debugger's commands share.
#pragma once

#include <string>
#include <vector>

#include "replay/debug/timeline.h"
#include "report/source_lines.h"

namespace ptxemu::debug {

struct Debugger {
  explicit Debugger(const capture::Capture& opened);

  void say(const std::string& line) const;  // as plain text, whatever it holds
  void show(const Finding& finding) const;
  void show_line(const std::string& file, uint32_t line, std::string_view mark = "");
  void show_instruction();
  // After a move. The thread and function are named if they have changed, or a point was hit.
  void announce(const std::optional<Hit>& hit, bool by_instruction = false);

  std::string thread_text() const;  // "launch 0, block (4,0,0), thread (9,0,0)"
  std::vector<StackFrame> stack();
  Activation selected_activation();  // with no thread stopped, the start of the first kernel
  std::unique_ptr<LaunchScope> scope() { return timeline.scope(level); }
  ThreadScope thread_scope(std::optional<unsigned> lane = {});

  const capture::Capture& capture;
  ReplayTimeline timeline;
  SourceLines sources;
  std::optional<size_t> level;  // the selected frame; by default the user's innermost
  unsigned points_made = 0;
  std::map<unsigned, std::string> displays;  // by number
  unsigned displays_made = 0;
  std::string list_file;  // where `list` goes on
  uint32_t list_line = 0;
  std::string last_heading;
  bool quit = false;
};

std::string text_of(const Dim3& at);
std::string text_of(const Activation& activation);  // "scale at kernel.cu:12"

void show_displays(Debugger& debugger);

struct DebuggerCommand {
  std::string_view name;
  std::string_view alias;
  std::string_view arguments;
  std::string_view help;
  void (*run)(Debugger&, const std::string& arguments);
  bool repeats = false;  // on an empty line
};
using Commands = std::span<const DebuggerCommand>;

// A file each.
Commands motion_commands();
Commands point_commands();
Commands source_commands();
Commands data_commands();
Commands info_commands();  // what follows `info`

}  // namespace ptxemu::debug
