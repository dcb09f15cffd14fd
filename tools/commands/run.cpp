// ptxemu run: starts a program with our runtime in NVIDIA's place, and reports once it has ended.
#include <fmt/ranges.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>

#include "runtime/preload/environment.h"
#include "runtime/preload/way_in.h"
#include "runtime/run_options.h"
#include "support/files.h"
#include "tools/child_process.h"
#include "tools/command.h"
#include "tools/gpu/on_device.h"
#include "tools/illustrate/illustrate.h"
#include "tools/watched_report.h"

namespace ptxemu {
namespace {

constexpr std::string_view kUsage = "ptxemu run [OPTIONS] -- PROGRAM [ARGS]";
constexpr Seconds kReplayTimeAfterSignal{2};

void prepend(const char* variable, const std::string& value) {
  const char* old = std::getenv(variable);
  setenv(variable, (old != nullptr && old[0] != '\0' ? value + ":" + old : value).c_str(), 1);
}

// The program's children inherit all of this, so they are emulated too.
void prepare_environment(const RunOptions& options, const Journal& journal) {
  const std::string folder = installed_path("lib");
  const std::string preload = preload_path();
  if (access(preload.c_str(), R_OK) != 0) throw CommandError("{} is missing", preload);
  if (folder.find_first_of(":;") != std::string::npos)
    throw CommandError("the loader cannot use a path with ':' or ';' in it: {}", folder);
  for (const auto& [variable, value] : entries_for_emulation()) prepend(variable.c_str(), value);
  setenv(kOptionsVariable, options.text.c_str(), 1);
  setenv(kJournalVariable, journal.path().c_str(), 1);
}

// A run around this one must not look clean.
[[noreturn]] void refuse(const std::string& path, const std::string& reason) {
  if (const auto outer = Journal::inherited()) {
    outer->begin_process({.program = path});
    outer->add(EntryId{1}, {.kind = FindingKind::Unsupported, .message = reason});
  }
  throw CommandError("{}", reason);
}

RunSummary summary_of(const JobEnd& end, const KindSet& checks, const std::string& name) {
  RunSummary summary{.checks_off = KindSet::all() - checks,
                     .finished = !end.program.was_killed() && !end.interruption};
  if (const auto signal = end.program.signal)
    summary.notes.insert(fmt::format("{} was ended by a signal: {}", name, strsignal(*signal)));
  if (!end.left_running.empty()) {
    summary.notes.insert(
        fmt::format("{} left {} running, and the report has nothing that may yet come from there", name,
                    fmt::join(end.left_running, ", ")));
  }
  return summary;
}

int run_program(RunOptions& options, const std::vector<std::string>& command) {
  const std::string& name = command.front();
  const auto path = find_program(name);
  if (const auto file = ElfFile::open(path)) {  // else a script, perhaps
    if (const auto reason = why_cannot_start(*file, name)) refuse(path, *reason);
  }
  const WatchedReport report(options);
  const Journal& journal = report.journal();
  prepare_environment(options, journal);

  const auto end = run_job_to_end(path, command, [&] { return journal.has_attached_processes(); });

  // An HTML report replays launches, and one of them may be endless.
  if ((end.program.signal || end.interruption) && options.emulator.timeout == Seconds::zero())
    options.emulator.timeout = kReplayTimeAfterSignal;
  return report.run().publish(summary_of(end, options.checks, name), end.status());
}

int run(const Words& arguments) {
  const auto [own, command] = split_at_dashes(arguments);
  RunOptions defaults;
  const std::string help = fmt::format(
      "Usage: {}\n\nRuns a CUDA program on the CPU, and then reports the bugs that it met.\n", kUsage);
  if (print_help_if_asked(help, run_options(defaults), own)) return 0;
  if (command.empty()) throw CommandError("expected -- and a program: {}", kUsage);
  auto options = must(parse_run_options(own));
  const auto temporary = options.on_device ? nullptr : arrange_illustrations(options);

  return options.on_device ? gpu::run_on_device(options, command) : run_program(options, command);
}

}  // namespace

const Command kRun{"run", "Run a CUDA program on the emulator", run};

}  // namespace ptxemu
