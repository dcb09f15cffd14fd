// Reads a captured launch backwards. A survey finds the blocks that wrote what is wanted, and only those are
// traced.
#pragma once

#include "replay/query/replay_tracer.h"

namespace ptxemu::trace {

Result<void> read_backwards(const Definitions& definitions, ReplayTracer& tracer, const Rerun& rerun,
                            const Launch& launch, std::optional<StepId> start, Seeker& seeker);

}  // namespace ptxemu::trace
