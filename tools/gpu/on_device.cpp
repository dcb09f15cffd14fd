#include "tools/gpu/on_device.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "support/command_error.h"
#include "support/files.h"
#include "support/progress.h"
#include "support/text.h"
#include "tools/child_process.h"
#include "tools/gpu/device/driver.h"
#include "tools/gpu/nan_search.h"
#include "tools/offline/checked_run.h"

namespace ptxemu::gpu {
namespace {

void allow_only(const RunOptions& options, std::initializer_list<std::string_view> names) {
  for (const auto& [name, value] : options.given) {
    if (name != "on" && name != "quiet" && std::ranges::count(names, name) == 0)
      throw CommandError("--{} needs the emulator, so it does not go with --on device", name);
  }
}

void note_what_was_captured(const std::string& folder) {
  if (folder.find("%p") != std::string::npos) return;
  const auto capture = capture::Capture::open(folder);
  const auto has_ptx = [](const capture::CapturedLaunch& launch) { return launch.module.has_value(); };
  const auto count = capture ? std::ranges::count_if(capture->launches(), has_ptx) : 0;
  print_note(fmt::format("captured {} in {}", count_of(count, "launch"), folder));
}

}  // namespace

int run_on_device(const RunOptions& options, const std::vector<std::string>& command) {
  if (options.capture.empty()) throw CommandError("--on device only captures, so it needs --capture DIR");
  allow_only(options, {"capture", "kernel", "launch"});
  const auto path = find_program(command.front());
  must(Gpu().require());
  const std::string library = installed_path("lib/libptxemu-inject.so");
  if (access(library.c_str(), R_OK) != 0)
    throw CommandError("{} is missing: it is built only where the toolkit has cupti.h", library);
  must(prepare_recordings(options));

  hide_own_libraries();
  setenv("CUDA_INJECTION64_PATH", library.c_str(), 1);
  setenv(kOptionsVariable, options.text.c_str(), 1);
  const auto end = run_to_end(path, command);
  if (end.signal)
    print_note(fmt::format("{} was ended by a signal: {}", command.front(), strsignal(*end.signal)));
  if (!options.report.quiet) note_what_was_captured(options.capture);
  return end.status;
}

int replay_on_device(const ChosenLaunches& chosen, const RunOptions& options, bool json) {
  allow_only(options, {"check", "kernel", "launch", "report", "suppress", "error-exitcode", "color"});
  const KindSet asked = options.checks - KindSet{FindingKind::Unsupported, FindingKind::Barrier};
  if (options.given.contains("check") && asked.list() != std::vector{FindingKind::Nan})
    throw CommandError("--on device has one check: --check nan");
  Gpu gpu;
  must(gpu.require());
  CheckedRun run(options, json);

  capture::Replayer replayer(chosen.capture, {});
  Progress progress("searching", chosen.launches.size());
  bool complete = true;
  for (size_t i = 0; i < chosen.launches.size(); ++i, progress.advance()) {
    const capture::CapturedLaunch& launch = *chosen.launches[i];
    const auto note = [&](std::string_view text) {
      progress.wipe();
      print_note(
          fmt::format("launch {} of {} {}", launch.config.number, bare_name(demangle(launch.kernel)), text));
    };
    NanSearch search;
    try {
      search = search_for_nan(Subject(chosen.capture, launch, replayer), gpu);
    } catch (const CommandError& error) {
      note("could not be searched: " + error.message);
      complete = false;
      continue;
    }
    run.add({launch.config.number, launch.kernel});
    if (!search.output_unchanged) note("gives another output when it is instrumented, or from run to run");
    if (search.finding) {
      run.findings().add(*std::move(search.finding));
      break;
    }
    if (search.storing_ctas != 0)
      note(fmt::format("stores a NaN in {}, but was not seen to make one",
                       count_of(search.storing_ctas, "block")));
  }
  progress.wipe();
  print_note("replayed on " + *gpu.name());
  const int status = run.finish(complete);
  return status == 0 && !complete ? kExitBadUsage : status;
}

}  // namespace ptxemu::gpu
