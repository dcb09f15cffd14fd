// --trace and --capture, for the process that this is.
#pragma once

#include "runtime/core/reporting/finding_log.h"
#include "runtime/run_options.h"

namespace ptxemu::runtime {

capture::ProcessContext capture_context(const RunOptions& options);

// A recording that cannot be started gets an error message, and the run goes on without it.
void start_recording(Session& session, const RunOptions& options);
// Finishes the session, and notes what the user should know of its recordings.
void finish_session(Session& session, const RunOptions& options, FindingLog& log, Ownership owned = {});

}  // namespace ptxemu::runtime
