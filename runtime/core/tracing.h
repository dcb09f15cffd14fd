// Gives the trace's recorder what it needs from this process.
#pragma once

#include <memory>

#include "emulator/record/recorder.h"
#include "runtime/run_options.h"

namespace ptxemu::runtime {

// Null if no trace is wanted, or if it cannot be written: that is reported, and the program goes on.
std::unique_ptr<trace::Recorder> start_tracing(const RunOptions& options);

}  // namespace ptxemu::runtime
