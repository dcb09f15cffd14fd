#pragma once

#include "emulator/machine/memory/memory.h"
#include "runtime/core/reporting/finding_log.h"
#include "runtime/core/scheduler.h"

namespace ptxemu::runtime {

// Explains a segmentation fault on a device address, and gives queued kernels a moment to show their bugs
// when the program crashes or aborts. It then dies as it would have.
void explain_crashes(const DeviceMemory& memory, Scheduler& scheduler, FindingLog& log);

}  // namespace ptxemu::runtime
