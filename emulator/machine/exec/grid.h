#pragma once

#include "emulator/machine/exec/cluster_pool.h"
#include "emulator/machine/exec/launch_context.h"
#include "emulator/machine/exec/outcome.h"
#include "emulator/machine/exec/worker_pool.h"

namespace ptxemu {

// Runs every cluster of a launch. As a rule they share out the cores, and each runs to its end. If they could
// tell in which order they ran by more than OrderedSums keeps, or a listener needs it, they take turns on one
// thread instead. Then one that waits stays resident while later ones start, up to as many as the GPU holds.
GridOutcome run_grid(LaunchContext& context, WorkerPool& workers, ClusterPool& pool);

// How many clusters can run to their end before the rest start; 0 if the launch must stay whole. See
// repeats.h.
uint64_t scouts_for(const LaunchContext& context);

}  // namespace ptxemu
