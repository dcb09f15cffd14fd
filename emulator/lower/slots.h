#pragma once

#include "emulator/ir/program.h"

namespace ptxemu {

// Gives each register a slot. Registers that are never live together share one, so that a CTA's
// registers stay in the host's cache.
void assign_slots(Routine& routine);

}  // namespace ptxemu
