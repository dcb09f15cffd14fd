#pragma once

#include "emulator/machine/exec/launch_context.h"
#include "emulator/machine/exec/outcome.h"
#include "emulator/machine/exec/worker_pool.h"

namespace ptxemu {

// Runs every cluster of a launch. They share out the cores, unless they could tell in which order they ran,
// or somebody follows them: then they take turns in a fixed order.
GridOutcome run_grid(const LaunchContext& context, WorkerPool& workers);

}  // namespace ptxemu
