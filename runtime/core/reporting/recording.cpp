#include "runtime/core/reporting/recording.h"

#include <sstream>

#include "report/host_symbolizer.h"
#include "report/places.h"
#include "support/files.h"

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

capture::Surroundings capture_surroundings(const RunOptions& options) {
  return {{.options = options.text,
           .command = command_line(),
           .fusion = options.emulator.fusion,
           .fill = options.emulator.fill,
           .overrides = options.overrides.texts()},
          make_resolver(),
          print_note};
}

void Recording::start(const RunOptions& options, Emulator& emulator) {
  if (!options.trace.path.empty()) {
    if (auto started =
            trace::start_trace(options.trace, {options.text, command_line(), make_resolver(), print_note})) {
      trace_ = *std::move(started);
      emulator.add_observer(*trace_);
    } else {
      complain(started.error());
    }
  }
  if (!options.capture.empty()) {
    if (auto started = capture::Writer::start(options.capture, capture_surroundings(options))) {
      capture_ = std::make_unique<capture::Capturer>(*std::move(started), options.trace.selection,
                                                     emulator.memory());
      emulator.add_observer(*capture_);
    } else {
      complain(started.error());
    }
  }
}

void Recording::finish() {
  if (trace_) trace_->finish();
  if (capture_) capture_->finish();
}

void Recording::abandon() {
  if (trace_) trace_->abandon();
  if (capture_) capture_->abandon();
}

}  // namespace ptxemu::runtime
