#pragma once

#include "emulator/checks/finding.h"
#include "emulator/machine/events/incidents.h"

namespace ptxemu {

// Nothing if it is harmless.
std::optional<Finding> explain(const BadSync& sync);

}  // namespace ptxemu
