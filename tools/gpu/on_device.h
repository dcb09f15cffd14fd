// What `run` and `replay` do with --on device. Each returns the exit status.
#pragma once

#include "tools/offline/chosen_launches.h"

namespace ptxemu::gpu {

// Runs the program on a real GPU, and captures the chosen launches.
int run_on_device(const RunOptions& options, const std::vector<std::string>& command);

// Runs the launches on a real GPU, up to the first that makes a NaN.
int replay_on_device(const ChosenLaunches& chosen, const RunOptions& options, bool json);

}  // namespace ptxemu::gpu
