// Commands that show code, and the stack.
#include <algorithm>

#include "emulator/common/host_stack.h"
#include "frontend/printer.h"
#include "replay/debug/debugger.h"
#include "support/options.h"
#include "support/text.h"

namespace ptxemu::debug {
namespace {

constexpr uint32_t kListedLines = 10;
constexpr uint32_t kMostListedLines = 100000;
constexpr ptrdiff_t kInstructionsAround = 8;

FrameSummary summary_of(const std::vector<StackFrame>& stack, size_t level) {
  return {level, stack[level].activation,
          level + 1 < stack.size() && stack[level + 1].frame == stack[level].frame};
}

Answer list_frames(Debugger& debugger, const std::string& /*text*/) {
  const std::vector<StackFrame> stack = debugger.stack();
  Backtrace answer;
  for (size_t level = 0; level < stack.size(); ++level) answer.frames.push_back(summary_of(stack, level));
  const HostCallRef& call = debugger.timeline.moment().launch.config.call;
  if (!call || !call->stack || call->stack->own >= call->stack->frames.size()) return answer;
  const SourceFrame& host = call->stack->frames[call->stack->own];
  answer.launched_by = {is_script_file(host.file) ? host.function : bare_name(demangle(host.function)),
                        host.file, host.line};
  return answer;
}

// 0 takes the number as it is, and 1 and -1 move by it.
template <int kDirection>
Answer select_frame(Debugger& debugger, const std::string& text) {
  const std::vector<StackFrame> stack = debugger.stack();
  const size_t current = debugger.level.value_or(innermost_user_frame(stack));
  size_t number = kDirection == 0 ? current : 1;
  if (!text.empty() && !parse_number(text, 0, INT32_MAX, number))
    throw CommandError("Expected a number, not '{}'.", text);
  const size_t level = kDirection == 0 ? number : current + kDirection * number;
  if (level >= stack.size()) throw CommandError("There is no such frame.");
  debugger.level = level;
  debugger.list_line = 0;
  return SelectedFrame{summary_of(stack, level),
                       kDirection == 0 && text.empty() ? std::optional(debugger.thread()) : std::nullopt};
}

Activation start_of(Debugger& debugger, const std::string& text, const Activation& here) {
  CaptureCode& codes = debugger.timeline.codes;
  const size_t colon = text.rfind(':');
  if (uint32_t line = 0; parse_number(text.substr(colon + 1), 1, INT32_MAX, line)) {
    return {"",
            colon == std::string::npos ? here.file
                                       : Linespec::parse(text.substr(0, colon) + ":1", "", codes).file,
            line};
  }
  return Linespec::parse(text, here.file, codes).first_line(codes);
}

Answer list(Debugger& debugger, const std::string& text) {
  const Activation here = debugger.selected_activation();
  const size_t comma = text.find(',');
  uint32_t count = kListedLines;
  if (comma != std::string::npos) {
    const Activation first = start_of(debugger, text.substr(0, comma), here);
    uint32_t last = 0;
    if (!parse_number(text.substr(text.find_last_of(", ") + 1), first.line, first.line + kMostListedLines - 1,
                      last))
      throw CommandError("Expected FIRST,LAST, for at most {} lines.", kMostListedLines);
    debugger.list_file = first.file;
    debugger.list_line = first.line;
    count = last - first.line + 1;
  } else if (text == "-" && debugger.list_line != 0) {
    debugger.list_line = std::max(debugger.list_line, 2 * kListedLines + 1) - 2 * kListedLines;
  } else if (!text.empty() || debugger.list_line == 0) {
    const Activation centre = text.empty() || text == "-" ? here : start_of(debugger, text, here);
    debugger.list_file = centre.file;
    debugger.list_line = std::max(centre.line, kListedLines / 2 + 1) - kListedLines / 2;
  }
  if (!debugger.sources.line(debugger.list_file, debugger.list_line))
    throw CommandError("The capture has no line {} of {}.", debugger.list_line, debugger.list_file);
  const bool is_here = debugger.timeline.is_stopped() && debugger.list_file == here.file;
  return SourceListing{debugger.list_file, std::exchange(debugger.list_line, debugger.list_line + count),
                       count, is_here ? here.line : 0};
}

// As it runs: what ptxas would fuse is shown fused.
Answer disassemble(Debugger& debugger, const std::string& text) {
  if (!text.empty() && text != "all")
    throw CommandError("Expected nothing, or `all` for the whole function.");
  const StackFrame frame = debugger.thread_scope().frame();
  const ptx::Function& function = *frame.frame->routine.function;
  const ModuleCode& code = debugger.timeline.code();
  const ptrdiff_t here = frame.op->info->instruction - function.body.data();
  const ptrdiff_t around = text.empty() ? kInstructionsAround : std::ssize(function.body);
  std::vector<PtxLine> lines;
  const Activation* heading = nullptr;
  for (ptrdiff_t i = std::max<ptrdiff_t>(0, here - around);
       i < std::min(std::ssize(function.body), here + around + 1); ++i) {
    const ptx::Instruction& instruction = function.body[i];
    if (i != here && instruction.line < function.body.front().line) continue;  // the `ret` that lowering adds
    lines.push_back(
        {instruction.line, ptx::print_instruction(code.module(), function, instruction), i == here});
    const Activation* own = code.user_activation(instruction.line);
    if (own != nullptr && own->file != code.module().name &&
        (heading == nullptr || !heading->same_line(*own)))
      lines.back().heading = heading = own;
  }
  return lines;
}

constexpr DebuggerCommand kSourceCommands[] = {
    {"backtrace", "bt", "", "show the thread's calls, inlined ones too", list_frames},
    {"where", "", "", "likewise", list_frames},
    {"frame", "f", "[N]", "select a frame, or show the selected one", select_frame<0>},
    {"up", "", "[N]", "select the caller's frame", select_frame<1>, true},
    {"down", "", "[N]", "select the callee's frame", select_frame<-1>, true},
    {"list", "l", "[[FILE:]LINE[,LAST]|FUNCTION|-]", "show source lines", list, true},
    {"disassemble", "disas", "[all]", "show the PTX around the instruction, or of the whole function",
     disassemble},
};

}  // namespace

Commands source_commands() { return kSourceCommands; }

}  // namespace ptxemu::debug
