// ptxemu run: starts a program with our runtime in NVIDIA's place, and reports once it has ended.
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "report/process_reports.h"
#include "runtime/preload/way_in.h"
#include "runtime/run_options.h"
#include "runtime/stopping.h"
#include "support/files.h"
#include "tools/child_process.h"
#include "tools/command.h"
#include "tools/gpu/on_device.h"
#include "tools/illustrate/illustrate.h"

namespace ptxemu {
namespace {

constexpr std::string_view kUsage = "ptxemu run [OPTIONS] -- PROGRAM [ARGS]";
constexpr Seconds kReplayTimeAfterSignal{2};

void prepend(const char* variable, const std::string& value) {
  const char* old = std::getenv(variable);
  setenv(variable, (old != nullptr && old[0] != '\0' ? value + ":" + old : value).c_str(), 1);
}

// The program's children inherit all of this, so they are emulated too.
Result<void> prepare_environment(const RunOptions& options, const Journal& journal) {
  const std::string name = "libptxemu-preload.so";
  const std::string folder = installed_path("lib");
  const std::string preload = folder + "/" + name;
  if (access(preload.c_str(), R_OK) != 0) return Error{ErrorKind::NotFound, {}, preload + " is missing"};
  if (folder.find_first_of(":;") != std::string::npos) {
    return Error{ErrorKind::System, {}, "the loader cannot use a path with ':' or ';' in it: " + folder};
  }
  prepend("LD_LIBRARY_PATH", folder + ":" + folder + "/driver");
  prepend("LD_PRELOAD", folder.find(' ') == std::string::npos ? preload : name);  // spaces split this list
  // AddressSanitizer would refuse to be loaded second, and its leak check crashes on the thread-local data
  // of a library that was dlopened.
  prepend("ASAN_OPTIONS", "verify_asan_link_order=0:intercept_tls_get_addr=0");
  setenv(kOptionsVariable, options.text.c_str(), 1);
  setenv(kJournalVariable, journal.path().c_str(), 1);
  return {};
}

Result<int> run_program(const RunOptions& options, const std::vector<std::string>& command) {
  const std::string& name = command.front();
  const auto path = find_program(name);
  if (!path) return path.error();
  if (const auto file = ElfFile::open(*path)) {  // else a script, perhaps
    if (auto reason = why_cannot_start(*file, name))
      return Error{ErrorKind::Unsupported, {}, std::move(*reason)};
  }
  if (auto ready = prepare_report(options.report, getpid()); !ready) return ready.error();
  if (auto ready = prepare_recordings(options); !ready) return ready.error();
  const auto journal = Journal::create();
  if (!journal) return journal.error();
  if (auto ready = prepare_environment(options, *journal); !ready) return ready.error();

  const auto end = run_to_end(*path, command);
  if (!end) return end.error();
  // An HTML report replays launches, and one of them may be endless.
  if (end->signal) limit_launch_time(kReplayTimeAfterSignal);
  apply_timeout(options);
  ReportOptions report = options.report;
  const auto contents = journal->read();
  if (!contents) return contents.error();
  if (auto written = write_process_reports(*contents, getpid(), report); !written) return written.error();
  if (end->signal) print_note(fmt::format("{} was ended by a signal: {}", name, strsignal(*end->signal)));
  if (contents->processes.empty()) {
    print_note(
        fmt::format("nothing was checked: neither {} nor any child of it uses the CUDA runtime", name));
  }
  return publish(contents->joined(), report, getpid(), end->status);
}

int run(const std::vector<std::string>& arguments) {
  const auto separator = std::ranges::find(arguments, "--");
  const std::vector<std::string> own(arguments.begin(), separator);
  RunOptions defaults;
  const std::string help = fmt::format(
      "Usage: {}\n\nRuns a CUDA program on the CPU, and then reports the bugs that it met.\n", kUsage);
  if (print_help_if_asked(help, run_options(defaults), own)) return 0;
  if (arguments.end() - separator < 2) {
    return complain({ErrorKind::BadInput, {}, fmt::format("expected -- and a program: {}", kUsage)});
  }
  auto options = parse_run_options(own);
  if (!options) return complain(options.error());
  const auto temporary = options->on_device ? nullptr : arrange_illustrations(*options);
  const std::vector<std::string> command(separator + 1, arguments.end());
  const auto status =
      options->on_device ? gpu::run_on_device(*options, command) : run_program(*options, command);
  return status ? *status : complain(status.error());
}

}  // namespace

const Command kRun{"run", "Run a CUDA program on the emulator", run};

}  // namespace ptxemu
