// Commands that move through time, or to another thread.
#include <algorithm>

#include "emulator/common/value_text.h"
#include "emulator/record/selection.h"
#include "replay/debug/debugger.h"
#include "support/options.h"

namespace ptxemu::debug {
namespace {

using StepKind = ReplayTimeline::StepKind;

uint64_t count_in(const std::string& text) {
  uint64_t count = 1;
  if (!text.empty() && !parse_number(text, 1, UINT64_MAX, count))
    throw CommandError("Expected a count, not '{}'.", text);
  return count;
}

// Counts the hit, and says where the move has ended.
Answer arrive(Debugger& debugger, const std::optional<Hit>& hit, bool by_instruction = false) {
  debugger.level.reset();
  debugger.list_line = 0;
  std::vector<Breakpoint>& points = debugger.timeline.points;
  if (!debugger.timeline.is_stopped()) {
    RanOut end{debugger.timeline.state() == ReplayTimeline::State::End};
    for (const Breakpoint& point : points) {
      if (const auto* watch = std::get_if<Watch>(&point.what); watch != nullptr && !watch->type)
        end.unbound_watches.push_back(point);
    }
    return end;
  }
  const std::vector<StackFrame> frames = debugger.stack();
  Stopped stop{.hit = hit.value_or(Hit{}),
               .thread = debugger.thread(),
               .place = *frames.at(innermost_user_frame(frames)).activation,
               .displays = evaluate_displays(debugger)};
  if (const auto point = std::ranges::find(points, stop.hit.point, &Breakpoint::number);
      point != points.end()) {
    ++point->hits;
    stop.point = *point;
    by_instruction |= std::holds_alternative<Watch>(point->what);
    if (point->temporary) points.erase(point);
  }
  if (by_instruction || stop.hit.caught != nullptr) stop.instruction = debugger.instruction();
  if (const std::optional<TypedValue>& value = stop.hit.returned) {
    stop.returned = {value->type};
    if (value->address || value->bytes.size() == value->type->bytes)
      stop.returned->value = value_or_error([&] { return text_of(*value, *debugger.scope()); });
  }
  return stop;
}

template <auto kResume>
Answer resume(Debugger& debugger, const std::string& text) {
  std::optional<Hit> hit;
  for (uint64_t left = count_in(text); left != 0; --left) {
    hit = (debugger.timeline.*kResume)();
    if (!hit || !hit->remark.empty()) break;
  }
  return arrive(debugger, hit);
}

// So many times, or until something else stops the thread.
Answer repeat(Debugger& debugger, const std::string& count, const std::function<Hit()>& move,
              bool by_instruction = false) {
  for (uint64_t left = count_in(count);;) {
    const Hit hit = move();
    Answer stop = arrive(debugger, hit, by_instruction);
    if (--left == 0 || hit.point != 0 || !hit.remark.empty() || interrupted) return stop;
    debugger.notify(stop);
  }
}

template <auto kStep, StepKind kKind>
Answer step(Debugger& debugger, const std::string& text) {
  return repeat(
      debugger, text, [&] { return *(debugger.timeline.*kStep)(kKind); }, kKind == StepKind::Instruction);
}

Answer finish(Debugger& debugger, const std::string& text) {
  return repeat(debugger, text, [&] { return *debugger.timeline.finish(debugger.level.value_or(0)); });
}

Answer until(Debugger& debugger, const std::string& text) {
  std::optional<Linespec> linespec;
  if (!text.empty())
    linespec = Linespec::parse(text, debugger.selected_activation().file, debugger.timeline.codes);
  return arrive(debugger, debugger.timeline.step_until(linespec));
}

Answer run(Debugger& debugger, const std::string& text) {
  if (!text.empty()) throw CommandError("The program has run already, so it takes no other arguments.");
  debugger.timeline.restart();
  return arrive(debugger, debugger.timeline.resume());
}

Answer launch(Debugger& debugger, const std::string& text) {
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
  return arrive(debugger, {});
}

uint64_t index_in(std::string text, const Dim3& size, std::string_view what) {
  std::erase_if(text, [](char c) { return c == '(' || c == ')' || c == ' '; });
  std::optional<Dim3> at;
  if (const Problem parsed = trace::parse(text, at); !parsed)
    throw CommandError("For a {}: {}.", what, parsed.error());
  const auto index = trace::index_of(*at, size);
  if (!index) throw CommandError("There is no {} {} among {}.", what, *at, size);
  return *index;
}

Answer focus(Debugger& debugger, const std::string& block, const std::string& thread) {
  const Moment& moment = debugger.timeline.moment();
  const LaunchConfig config = moment.launch.config;
  const uint64_t cta = block.empty() ? moment.position.block.cta : index_in(block, config.grid, "block");
  const uint32_t index = thread.empty() ? moment.warp.index() * kWarpSize + debugger.timeline.lane()
                                        : index_in(thread, config.block, "thread");
  const bool is_there = debugger.timeline.go_to_thread(cta, index);
  Answer stop = arrive(debugger, {});
  std::get<Stopped>(stop).focus = is_there ? Stopped::Focus::Switched : Stopped::Focus::SwitchedElsewhere;
  return stop;
}

Answer block(Debugger& debugger, const std::string& text) {
  const size_t word = text.find("thread");
  return focus(debugger, text.substr(0, word),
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
     [](Debugger& debugger, const std::string& text) { return focus(debugger, "", text); }},
};

}  // namespace

Commands motion_commands() { return kMotionCommands; }

}  // namespace ptxemu::debug
