// A capture as a command line names it: opened, narrowed, and with the options of its run as the defaults.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "emulator/capture/capture.h"
#include "runtime/run_options.h"

namespace ptxemu {

struct ChosenLaunches {
  capture::Capture capture;
  std::vector<size_t> indices;  // in Capture::launches(); never empty
  std::optional<Fill> refill;   // if --fill asks for another

  const capture::CapturedLaunch& operator[](size_t i) const { return capture.launches()[indices[i]]; }
};

// `options` have been parsed. What they leave unsaid is taken from the capture, and so is the text of
// sources. The result must stay where it is while they are in use.
Result<std::unique_ptr<ChosenLaunches>> choose_launches(const std::string& folder, RunOptions& options);

}  // namespace ptxemu
