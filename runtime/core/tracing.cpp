#include "runtime/core/tracing.h"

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

}  // namespace

std::unique_ptr<trace::Recorder> start_tracing(const RunOptions& options) {
  if (options.trace.path.empty()) return nullptr;
  // Loads the symbolizer now. Later, this thread might be waiting for the device inside a dlopen of its own.
  HostSymbolizer::can_read_lines();
  auto recorder = trace::start_trace(
      options.trace,
      {options.text, command_line(),
       [symbolizer = HostSymbolizer()](const HostCall& call) mutable { return resolve(symbolizer, call); },
       print_note});
  if (recorder) return *std::move(recorder);
  complain(recorder.error());
  return nullptr;
}

}  // namespace ptxemu::runtime
