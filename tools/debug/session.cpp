#include "tools/debug/session.h"

#include <algorithm>

#include "frontend/printer.h"
#include "report/places.h"
#include "report/report.h"
#include "support/text.h"
#include "tools/debug/complaint.h"
#include "tools/trace/places.h"

namespace ptxemu::debug {

std::string text_of(const Dim3& at) { return fmt::format("({},{},{})", at.x, at.y, at.z); }

std::string text_of(const Activation& activation) {
  if (activation.line == 0) return activation.function;
  return fmt::format("{} at {}:{}", activation.function, display_path(activation.file), activation.line);
}

// Without line information, the PTX is the source.
Session::Session(const capture::Capture& opened)
    : capture(opened),
      traveller(opened),
      sources([this](const std::string& path) -> std::optional<std::string> {
        if (auto text = capture.source(path)) return text;
        const auto module = std::ranges::find(capture.modules(), path, &capture::Module::name);
        return module != capture.modules().end() ? std::optional(must(capture.text_of(*module)))
                                                 : std::nullopt;
      }) {
  traveller.say = [this](const std::string& line) { say(line); };
  traveller.show = [this](const Catch& caught) { show(caught.finding); };
}

void Session::say(const std::string& line) const {
  fmt::print("{}\n", printable(line));
  std::fflush(stdout);
}

void Session::show(const Finding& finding) const {
  fmt::print("{}", to_text(finding, [this](const std::string& path) { return capture.source(path); }));
}

void Session::show_line(const std::string& file, uint32_t line, std::string_view mark) {
  if (const auto text = sources.line(file, line)) say(fmt::format("{}{}\t{}", mark, line, *text));
}

void Session::show_instruction() {
  const Moment& moment = traveller.moment();
  const OpInfo& info = moment.info();
  say(fmt::format("{} {}:\t{}", moment.position.after ? "ran" : "=>", info.instruction->line,
                  ptx::print_instruction(*moment.launch.program->module, *info.function, *info.instruction)));
}

std::string Session::thread_text() const {
  const Moment& moment = traveller.moment();
  const LaunchConfig& config = moment.launch.config;
  return fmt::format("{}, block {}, thread {}", launch_text(config.number, config.child),
                     text_of(moment.block()), text_of(moment.thread(traveller.lane())));
}

std::vector<StackFrame> Session::stack() { return backtrace(traveller.code(), traveller.moment()); }

Activation Session::selected_activation() {
  if (traveller.place() == Traveller::Place::Stopped) return *thread_scope().frame().activation;
  const size_t first = traveller.launches().front();
  return Spot{.function = bare_name(demangle(capture.launches()[first].kernel))}.first_line(traveller.codes);
}

ThreadScope Session::thread_scope(std::optional<unsigned> lane) {
  return {traveller.code(),
          capture,
          traveller.tape(),
          traveller.moment(),
          lane.value_or(traveller.lane()),
          level};
}

void Session::announce(const std::optional<Hit>& hit, bool by_instruction) {
  level.reset();
  list_line = 0;
  if (traveller.place() != Traveller::Place::Stopped) {
    last_heading.clear();
    for (const Point& point : traveller.points) {
      const auto* watch = std::get_if<Watch>(&point.what);
      if (watch != nullptr && !watch->type)
        say(fmt::format("{}: {} meant no memory in any launch. Without nvcc -G, say arg0:f32[5].",
                        point.title(), point.text));
    }
    return say(traveller.place() == Traveller::Place::End ? "The capture has ended."
                                                          : "The capture is at its start.");
  }
  const auto point =
      hit ? std::ranges::find(traveller.points, hit->point, &Point::number) : traveller.points.end();
  if (point != traveller.points.end()) {
    ++point->hits;
    last_heading.clear();
    say(fmt::format("{}: {}", point->title(), point->text));
    if (std::holds_alternative<Watch>(point->what)) {
      say("Old value = " + hit->old_value);
      say("New value = " + hit->new_value);
      by_instruction = true;
    }
    if (point->temporary) traveller.points.erase(point);
  }
  if (hit && hit->caught != nullptr) {
    show(hit->caught->finding);
    by_instruction = true;
  }
  if (hit && !hit->remark.empty()) say(hit->remark);

  const std::vector<StackFrame> frames = stack();
  const Activation& here = *frames.at(innermost_users(frames)).activation;
  if (const std::string heading = thread_text() + here.function;
      std::exchange(last_heading, heading) != heading) {
    say(fmt::format("[{}] {}", thread_text(), text_of(here)));
  }
  show_line(here.file, here.line);
  if (by_instruction) show_instruction();
  show_displays(*this);
}

}  // namespace ptxemu::debug
