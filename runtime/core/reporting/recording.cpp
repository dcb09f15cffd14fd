#include "runtime/core/reporting/recording.h"

#include <fmt/format.h>

#include <sstream>

#include "report/host_symbolizer.h"
#include "report/places.h"
#include "support/files.h"
#include "support/sources.h"
#include "support/text.h"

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

// Notices a --kernel, --launch or --block that leaves nothing to record.
class Recording::Matches final : public Observer {
 public:
  explicit Matches(const RunOptions& options) : options_(options) {}

  void on_launch(const std::shared_ptr<const Launch>& launch) override {
    constexpr size_t kMostKernels = 8;
    const std::string& kernel = launch->program->kernel().function->name;
    const std::lock_guard lock(mutex_);
    any_ = any_ || options_.trace.selection.has_launch(launch->config.number, kernel, launch->config.grid);
    if (!any_ && kernels_.size() < kMostKernels) kernels_.insert(bare_name(demangle(kernel)));
  }

  void note_if_none(FindingLog& log) {
    const std::lock_guard lock(mutex_);
    if (any_ || kernels_.empty()) return;
    std::string wanted;
    for (const char* name : {"kernel", "launch", "block"}) {
      if (options_.given.contains(name)) wanted += fmt::format(" --{} {}", name, options_.given.at(name));
    }
    log.note(fmt::format("no launch matches{}, so none was recorded; the kernels that ran include {}", wanted,
                         fmt::join(kernels_, ", ")));
  }

 private:
  const RunOptions& options_;
  std::mutex mutex_;
  bool any_ = false;
  std::set<std::string> kernels_;
};

void Recording::start(const RunOptions& options, Emulator& emulator) {
  if (options.trace.selection.narrows() && !(options.trace.path.empty() && options.capture.empty())) {
    matches_ = std::make_shared<Matches>(options);
    emulator.add_observer(*matches_);
  }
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

void Recording::finish(FindingLog& log) {
  if (!trace_ && !capture_) return;
  if (trace_) trace_->finish();
  if (capture_) capture_->finish();
  if (matches_) matches_->note_if_none(log);
  for (const std::string& source : built_sources()) {
    if (has_changed_since_build(source)) log.note(note_on_changed_source(source));
  }
}

void Recording::abandon() {
  if (trace_) trace_->abandon();
  if (capture_) capture_->abandon();
}

}  // namespace ptxemu::runtime
