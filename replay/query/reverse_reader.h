// Gives a seeker a captured launch's steps, latest first.
//
// A capture has no steps, and tracing a whole grid is slow. So a run at full speed finds the clusters that
// wrote the seeker's live bytes, and only those are traced, last first, in batches that grow. If clusters can
// see each other's writes, a batch can make new bytes live, and the search is made again.
#pragma once

#include "replay/query/replay_tracer.h"

namespace ptxemu::trace {

Result<void> read_backwards(const Definitions& definitions, ReplayTracer& tracer, const Rerun& rerun,
                            const Launch& launch, std::optional<StepId> start, BackwardSearch& search);

}  // namespace ptxemu::trace
