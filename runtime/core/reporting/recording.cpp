#include "runtime/core/reporting/recording.h"

#include <fmt/ranges.h>

#include <sstream>

#include "report/host_symbolizer.h"
#include "report/places.h"
#include "support/files.h"
#include "support/sources.h"

namespace ptxemu::runtime {
namespace {

std::vector<std::string> command_line() {
  constexpr uint64_t kMostBytes = 1 << 20;
  const auto text = read_file("/proc/self/cmdline", kMostBytes);
  std::istringstream words(text ? *text : "");
  std::vector<std::string> command;
  for (std::string word; std::getline(words, word, '\0');) command.push_back(word);
  return command;
}

HostStack resolve(HostSymbolizer& symbolizer, const HostCall& call) {
  Place place{.stack = symbolizer.stack(locate(call)), .call = std::make_shared<HostCall>(call)};
  const size_t own = place.stack.empty() ? 0 : own_frame(place) - place.stack.data();
  return {std::move(place.stack), own};
}

std::function<HostStack(const HostCall&)> make_resolver() {
  // Loads the symbolizer now. Later, this thread might be waiting for the device inside a dlopen of its own.
  HostSymbolizer::can_read_lines();
  return [symbolizer = HostSymbolizer()](const HostCall& call) mutable { return resolve(symbolizer, call); };
}

}  // namespace

capture::ProcessContext capture_context(const RunOptions& options) {
  return {{.options = options.text,
           .command = command_line(),
           .fusion = options.emulator.fusion,
           .fill = options.emulator.fill,
           .overrides = options.overrides.texts()},
          make_resolver(),
          print_note};
}

void start_recording(Session& session, const RunOptions& options) {
  if (!options.trace.path.empty()) {
    if (auto started = session.start_trace({options.text, command_line(), make_resolver(), print_note});
        !started)
      complain(started.error());
  }
  if (!options.capture.empty()) {
    if (auto started = session.start_capture(capture_context(options)); !started) complain(started.error());
  }
}

void finish_session(Session& session, const RunOptions& options, FindingLog& log, Ownership owned) {
  session.finish(std::move(owned));
  if (!session.is_recording()) return;
  if (const std::set<std::string> kernels = session.unrecorded_kernels(); !kernels.empty()) {
    std::string wanted;
    for (const char* name : {"kernel", "launch", "block"}) {
      if (options.given.contains(name)) wanted += fmt::format(" --{} {}", name, options.given.at(name));
    }
    log.note(fmt::format("no launch matches{}, so none was recorded; the kernels that ran include {}", wanted,
                         fmt::join(kernels, ", ")));
  }
  for (const std::string& source : built_sources()) {
    if (has_changed_since_build(source)) log.note(note_on_changed_source(source));
  }
}

}  // namespace ptxemu::runtime
