#pragma once

#include "emulator/checks/finding.h"
#include "emulator/machine/events/incidents.h"

namespace ptxemu {

FindingKind kind_of(Misuse::Kind kind);

}  // namespace ptxemu
