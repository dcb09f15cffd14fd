// Commands that move through time, or to another thread.
#include <algorithm>

#include "emulator/record/selection.h"
#include "replay/debug/error.h"
#include "support/options.h"
#include "tools/debug/debugger.h"

namespace ptxemu::debug {
namespace {

using StepKind = ReplayTimeline::StepKind;

uint64_t count_in(const std::string& text) {
  uint64_t count = 1;
  if (!text.empty() && !parse_number(text, 1, UINT64_MAX, count))
    throw CommandError("Expected a count, not '{}'.", text);
  return count;
}

template <auto kResume>
void resume(Debugger& debugger, const std::string& text) {
  std::optional<Hit> hit;
  for (uint64_t left = count_in(text); left != 0; --left) {
    hit = (debugger.timeline.*kResume)();
    if (!hit || !hit->remark.empty()) break;
  }
  debugger.announce(hit);
}

template <auto kStep, StepKind kKind>
void step(Debugger& debugger, const std::string& text) {
  for (uint64_t left = count_in(text); left != 0; --left) {
    const std::optional<Hit> hit = (debugger.timeline.*kStep)(kKind);
    debugger.announce(hit, kKind == StepKind::Instruction);
    if (hit->point != 0 || !hit->remark.empty() || interrupted) break;
  }
}

void finish(Debugger& debugger, const std::string& text) {
  for (uint64_t left = count_in(text); left != 0; --left) {
    const std::optional<Hit> hit = debugger.timeline.finish(debugger.level.value_or(0));
    debugger.announce(hit);
    if (const std::optional<TypedValue>& value = hit->returned) {
      debugger.say(value->address || value->bytes.size() == value->type->bytes
                       ? "Value returned is " + text_of(*value, *debugger.scope())
                       : fmt::format("Value returned has type {}. Its contents are not recorded.",
                                     spelling_of(*value->type)));
    }
    if (hit->point != 0 || !hit->remark.empty() || interrupted) break;
  }
}

void until(Debugger& debugger, const std::string& text) {
  std::optional<Linespec> linespec;
  if (!text.empty())
    linespec = Linespec::parse(text, debugger.selected_activation().file, debugger.timeline.codes);
  debugger.announce(debugger.timeline.step_until(linespec));
}

void run(Debugger& debugger, const std::string& text) {
  if (!text.empty()) throw CommandError("The program has run already, so it takes no other arguments.");
  debugger.timeline.restart();
  debugger.announce(debugger.timeline.resume());
}

void launch(Debugger& debugger, const std::string& text) {
  uint64_t number = 0;
  if (!text.empty() && !parse_number(text, 0, UINT64_MAX, number))
    throw CommandError("Expected a launch's number, not '{}'.", text);
  const std::vector<size_t>& launches = debugger.timeline.launches();
  const auto found = std::ranges::find_if(launches, [&](size_t index) {
    return text.empty() || debugger.capture.launches()[index].config.number == number;
  });
  if (found == launches.end())
    throw CommandError("The capture does not hold launch {}. Try `info launches`.", number);
  debugger.timeline.go_to_launch(*found);
  debugger.announce({});
}

uint64_t index_in(std::string text, const Dim3& size, std::string_view what) {
  std::erase_if(text, [](char c) { return c == '(' || c == ')' || c == ' '; });
  std::optional<Dim3> at;
  if (const Problem parsed = trace::parse(text, at); !parsed)
    throw CommandError("For a {}: {}.", what, parsed.error());
  const auto index = trace::index_of(*at, size);
  if (!index) throw CommandError("There is no {} {} among {}.", what, text_of(*at), text_of(size));
  return *index;
}

void focus(Debugger& debugger, const std::string& block, const std::string& thread) {
  const Moment& moment = debugger.timeline.moment();
  const LaunchConfig config = moment.launch.config;
  const uint64_t cta = block.empty() ? moment.position.block.cta : index_in(block, config.grid, "block");
  const uint32_t index = thread.empty() ? moment.warp.index() * kWarpSize + debugger.timeline.lane()
                                        : index_in(thread, config.block, "thread");
  if (!debugger.timeline.go_to_thread(cta, index))
    debugger.say("That thread never comes to this instruction, so this is where it goes next, or ends.");
  debugger.last_heading.clear();
  debugger.announce({});
}

void block(Debugger& debugger, const std::string& text) {
  const size_t word = text.find("thread");
  focus(debugger, text.substr(0, word),
        word == std::string::npos ? "" : text.substr(word + sizeof "thread" - 1));
}

constexpr auto kForwards = &ReplayTimeline::step;
constexpr auto kBackwards = &ReplayTimeline::step_backwards;

constexpr DebuggerCommand kMotionCommands[] = {
    {"run", "r", "", "go from the start until a point is hit", run},
    {"start", "", "", "stop at the first instruction of the first launch", launch},
    {"continue", "c", "[N]", "go on until a point is hit", resume<&ReplayTimeline::resume>, true},
    {"step", "s", "[N]", "go to the thread's next line", step<kForwards, StepKind::Line>, true},
    {"next", "n", "[N]", "likewise, over calls", step<kForwards, StepKind::LineOverCalls>, true},
    {"stepi", "si", "[N]", "go to the thread's next instruction", step<kForwards, StepKind::Instruction>,
     true},
    {"finish", "", "", "go on until the function returns, and print its value", finish, true},
    {"until", "u", "[[FILE:]LINE|FUNCTION]", "go on until the thread is there, or past the loop", until,
     true},
    {"reverse-continue", "rc", "[N]", "go back until a point is hit",
     resume<&ReplayTimeline::resume_backwards>, true},
    {"reverse-step", "rs", "[N]", "go back to the start of a line", step<kBackwards, StepKind::Line>, true},
    {"reverse-next", "rn", "[N]", "likewise, over calls", step<kBackwards, StepKind::LineOverCalls>, true},
    {"reverse-stepi", "rsi", "[N]", "go back one instruction", step<kBackwards, StepKind::Instruction>, true},
    {"reverse-finish", "", "", "go back to the call of the function",
     step<kBackwards, StepKind::OutOfFunction>, true},
    {"launch", "", "N", "go to the start of a launch", launch},
    {"block", "", "[X,Y,Z] [thread X,Y,Z]", "go to the same instruction in another block", block},
    {"thread", "t", "[X,Y,Z]", "go to the same instruction in another thread",
     [](Debugger& debugger, const std::string& text) { focus(debugger, "", text); }},
};

}  // namespace

Commands motion_commands() { return kMotionCommands; }

}  // namespace ptxemu::debug
