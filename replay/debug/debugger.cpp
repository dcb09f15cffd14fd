#include "replay/debug/debugger.h"

#include <algorithm>

#include "frontend/printer.h"
#include "support/text.h"

namespace ptxemu::debug {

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
  timeline.on_watch_bound = [this](const Breakpoint& point, uint64_t launch) {
    notify(WatchBound{&point, launch});
  };
  timeline.on_library_write = [this](const Breakpoint& point, const capture::CapturedCall& call) {
    notify(LibraryWrite{&point, &call});
  };
  timeline.on_host_finding = [this](const Finding& finding) { notify(std::vector{&finding}); };
}

ThreadName Debugger::thread() const {
  const Moment& moment = timeline.moment();
  const LaunchConfig& config = moment.launch.config;
  return {"", config.number, moment.block(), moment.thread(timeline.lane()), config.child};
}

PtxLine Debugger::instruction() const {
  const Moment& moment = timeline.moment();
  const OpInfo& info = moment.info();
  return {info.instruction->line,
          ptx::print_instruction(*moment.launch.program->module, *info.function, *info.instruction), true,
          moment.position.after};
}

Activation Debugger::selected_activation() {
  if (timeline.is_stopped()) return *thread_scope().frame().activation;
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

std::string value_or_error(const std::function<std::string()>& evaluate) try {
  return evaluate();
} catch (const CommandError& error) {
  return fmt::format("<{}>", error.what());
}

}  // namespace ptxemu::debug
