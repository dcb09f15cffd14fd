// A capture as a trace. It stores no steps, so each query has those that it needs made again.
#pragma once

#include <memory>

#include "emulator/record/trace.h"

namespace ptxemu::trace {

Result<std::unique_ptr<Trace>> open_capture(const std::string& folder);

// A capture if the path is a folder, and otherwise a trace file.
Result<std::unique_ptr<Trace>> open_trace(const std::string& path);

}  // namespace ptxemu::trace
