#include "tools/offline/chosen_launches.h"

#include "replay/replay.h"
#include "support/command_error.h"
#include "support/text.h"

namespace ptxemu {
namespace {

void inherit_options(ChosenLaunches& chosen, RunOptions& options) {
  const capture::Run& run = chosen.capture.run();
  if (!options.given.contains("gpu")) options.emulator.gpu = must(capture::gpu_of(chosen.capture));
  if (!options.given.contains("fusion")) options.emulator.fusion = run.fusion;
  if (!options.given.contains("fill")) options.emulator.fill = run.fill;
  if (options.emulator.fill != run.fill || (options.given.contains("fill") && !run.device.empty())) {
    chosen.refill = options.emulator.fill;
  }
  for (const std::string& text : run.overrides) {
    if (const Problem added = options.overrides.add(text); !added) {
      throw CommandError("{} was made with --override: {}", chosen.capture.folder(), added.error());
    }
    options.emulator.rewrite = options.overrides;
  }
  options.report.sources = [&capture = chosen.capture](const std::string& path) {
    return capture.source(path);
  };
}

}  // namespace

std::unique_ptr<ChosenLaunches> choose_launches(const std::string& folder, RunOptions& options,
                                                bool may_have_none) {
  auto chosen = std::make_unique<ChosenLaunches>(ChosenLaunches{must(capture::Capture::open(folder))});
  if (chosen->capture.cut_short())
    print_note(folder + " is cut short: its run was stopped, or could not write it all");

  chosen->block = options.trace.selection.block;
  uint64_t held = 0;
  for (const capture::CapturedLaunch& launch : chosen->capture.launches()) {
    if (!launch.module) continue;
    ++held;
    if (options.trace.selection.has_launch(launch.config.number, launch.kernel, launch.config.grid))
      chosen->launches.push_back(&launch);
  }
  if (held == 0 && !(may_have_none && !chosen->capture.library_calls().empty()))
    throw CommandError("{} holds no launch", folder);
  if (held != 0 && chosen->launches.empty()) {
    throw CommandError("the options fit none of the {} in {}; `ptxemu replay --list` shows them",
                       count_of(held, "launch"), folder);
  }
  inherit_options(*chosen, options);
  return chosen;
}

void note_library_calls(const capture::Capture& capture) {
  if (capture.library_calls().empty()) return;
  print_note(
      fmt::format("the results of {}, such as {}, come from the capture and are not computed again; they "
                  "agree with a GPU's only within rounding",
                  count_of(capture.library_calls().size(), "library operation"),
                  capture.library_calls().front().call->api));
}

}  // namespace ptxemu
