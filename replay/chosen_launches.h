// A capture, narrowed to the launches that are to be replayed.
#pragma once

#include <optional>
#include <vector>

#include "emulator/capture/capture.h"

namespace ptxemu {

struct ChosenLaunches {
  capture::Capture capture;
  std::vector<size_t> indices;  // in Capture::launches(); never empty
  std::optional<Fill> refill;   // if --fill asks for another

  const capture::CapturedLaunch& operator[](size_t i) const { return capture.launches()[indices[i]]; }
};

}  // namespace ptxemu
