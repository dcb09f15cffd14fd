// A capture, narrowed to the launches that are to be replayed.
#pragma once

#include "replay/replay.h"
#include "support/command_error.h"

namespace ptxemu {

struct ChosenLaunches {
  capture::Capture capture;
  std::vector<const capture::CapturedLaunch*> launches;  // never empty
  std::optional<Fill> refill;                            // if --fill asks for another
  std::optional<Dim3> block;                             // the only one to run

  std::optional<uint64_t> only_cta(const capture::CapturedLaunch& launch) const {
    return block ? trace::index_of(*block, launch.config.grid) : std::nullopt;
  }

  void run_all(capture::Replayer& replayer) const {
    for (const capture::CapturedLaunch* launch : launches) must(replayer.run(*launch));
  }
};

}  // namespace ptxemu
