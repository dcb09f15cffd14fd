#pragma once

#include "replay/replay.h"
#include "replay/reproduce/hits.h"

namespace ptxemu {

// The threads on both sides of each race that the finding stands for.
Result<Hits> hits_of_race(const capture::Capture& capture, const capture::CapturedLaunch& launch,
                          const Finding& finding, const EmulatorOptions& options);

}  // namespace ptxemu
