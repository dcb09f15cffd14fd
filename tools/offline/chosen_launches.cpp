#include "tools/offline/chosen_launches.h"

#include <fmt/core.h>

namespace ptxemu {
namespace {

Result<void> inherit_options(ChosenLaunches& chosen, RunOptions& options) {
  const capture::Run& run = chosen.capture.run();
  if (!options.given.contains("fusion")) options.emulator.fusion = run.fusion;
  if (!options.given.contains("fill")) options.emulator.fill = run.fill;
  if (options.emulator.fill != run.fill || (options.given.contains("fill") && !run.device.empty())) {
    chosen.refill = options.emulator.fill;
  }
  for (const std::string& text : run.overrides) {
    if (const Problem added = options.overrides.add(text); !added) {
      return bad_usage(
          fmt::format("{} was made with --override: {}", chosen.capture.folder(), added.error()));
    }
    options.emulator.rewrite = options.overrides;
  }
  options.report.sources = [&capture = chosen.capture](const std::string& path) {
    return capture.source(path);
  };
  return {};
}

}  // namespace

Result<std::unique_ptr<ChosenLaunches>> choose_launches(const std::string& folder, RunOptions& options) {
  auto capture = capture::Capture::open(folder);
  if (!capture) return capture.error();
  auto chosen = std::make_unique<ChosenLaunches>(ChosenLaunches{*std::move(capture)});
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
  if (held == 0) return bad_usage(folder + " holds no launch");
  if (chosen->launches.empty()) {
    return bad_usage(fmt::format("the options fit none of the {} {} in {}; `ptxemu replay --list` shows them",
                                 held, held == 1 ? "launch" : "launches", folder));
  }
  if (auto inherited = inherit_options(*chosen, options); !inherited) return inherited.error();
  return chosen;
}

}  // namespace ptxemu
