#pragma once

#include "emulator/machine/memory.h"
#include "runtime/core/finding_log.h"

namespace ptxemu::runtime {

// Explains a segmentation fault on a device address. The program then crashes as it would have.
void explain_crashes(const DeviceMemory& memory, FindingLog& log);

}  // namespace ptxemu::runtime
