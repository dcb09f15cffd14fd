#include "tools/debug/debugger.h"

#include <algorithm>

#include "frontend/printer.h"
#include "replay/debug/error.h"
#include "report/places.h"
#include "report/report.h"
#include "support/text.h"
#include "tools/trace/places.h"

namespace ptxemu::debug {

std::string text_of(const Dim3& at) { return fmt::format("({},{},{})", at.x, at.y, at.z); }

std::string text_of(const Activation& activation) {
  if (activation.line == 0) return activation.function;
  return fmt::format("{} at {}:{}", activation.function, display_path(activation.file), activation.line);
}

// Without line information, the PTX is the source.
Debugger::Debugger(const capture::Capture& opened)
    : capture(opened),
      timeline(opened),
      sources([this](const std::string& path) -> std::optional<std::string> {
        if (auto text = capture.source(path)) return text;
        const auto module = std::ranges::find(capture.modules(), path, &capture::Module::name);
        return module != capture.modules().end() ? std::optional(must(capture.text_of(*module)))
                                                 : std::nullopt;
      }) {
  timeline.say = [this](const std::string& line) { say(line); };
  timeline.show = [this](const CaughtFinding& caught) { show(caught.finding); };
}

void Debugger::say(const std::string& line) const {
  fmt::print("{}\n", printable(line));
  std::fflush(stdout);
}

void Debugger::show(const Finding& finding) const {
  fmt::print("{}", to_text(finding, [this](const std::string& path) { return capture.source(path); }));
}

void Debugger::show_line(const std::string& file, uint32_t line, std::string_view mark) {
  if (const auto text = sources.line(file, line)) say(fmt::format("{}{}\t{}", mark, line, *text));
}

void Debugger::show_instruction() {
  const Moment& moment = timeline.moment();
  const OpInfo& info = moment.info();
  say(fmt::format("{} {}:\t{}", moment.position.after ? "ran" : "=>", info.instruction->line,
                  ptx::print_instruction(*moment.launch.program->module, *info.function, *info.instruction)));
}

std::string Debugger::thread_text() const {
  const Moment& moment = timeline.moment();
  const LaunchConfig& config = moment.launch.config;
  return fmt::format("{}, block {}, thread {}", launch_text(config.number, config.child),
                     text_of(moment.block()), text_of(moment.thread(timeline.lane())));
}

std::vector<StackFrame> Debugger::stack() { return backtrace(timeline.code(), timeline.moment()); }

Activation Debugger::selected_activation() {
  if (timeline.state() == ReplayTimeline::State::Stopped) return *thread_scope().frame().activation;
  const size_t first = timeline.launches().front();
  return Linespec{.function = bare_name(demangle(capture.launches()[first].kernel))}.first_line(
      timeline.codes);
}

ThreadScope Debugger::thread_scope(std::optional<unsigned> lane) {
  return {timeline.code(),
          capture,
          timeline.inferior(),
          timeline.moment(),
          lane.value_or(timeline.lane()),
          level};
}

void Debugger::announce(const std::optional<Hit>& hit, bool by_instruction) {
  level.reset();
  list_line = 0;
  if (timeline.state() != ReplayTimeline::State::Stopped) {
    last_heading.clear();
    for (const Breakpoint& point : timeline.points) {
      const auto* watch = std::get_if<Watch>(&point.what);
      if (watch != nullptr && !watch->type)
        say(fmt::format("{}: {} meant no memory in any launch. Without nvcc -G, say arg0:f32[5].",
                        point.title(), point.text));
    }
    return say(timeline.state() == ReplayTimeline::State::End ? "The capture has ended."
                                                              : "The capture is at its start.");
  }
  const auto point =
      hit ? std::ranges::find(timeline.points, hit->point, &Breakpoint::number) : timeline.points.end();
  if (point != timeline.points.end()) {
    ++point->hits;
    last_heading.clear();
    say(fmt::format("{}: {}", point->title(), point->text));
    if (std::holds_alternative<Watch>(point->what)) {
      say("Old value = " + hit->old_value);
      say("New value = " + hit->new_value);
      by_instruction = true;
    }
    if (point->temporary) timeline.points.erase(point);
  }
  if (hit && hit->caught != nullptr) {
    show(hit->caught->finding);
    by_instruction = true;
  }
  if (hit && !hit->remark.empty()) say(hit->remark);

  const std::vector<StackFrame> frames = stack();
  const Activation& here = *frames.at(innermost_user_frame(frames)).activation;
  if (const std::string heading = thread_text() + here.function;
      std::exchange(last_heading, heading) != heading) {
    say(fmt::format("[{}] {}", thread_text(), text_of(here)));
  }
  show_line(here.file, here.line);
  if (by_instruction) show_instruction();
  show_displays(*this);
}

}  // namespace ptxemu::debug
