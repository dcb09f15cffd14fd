#pragma once

#include "emulator/lower/operands.h"

namespace ptxemu {

Placement tensor_memory_placement();  // among the shared variables of a kernel that uses it

// `op` has been started, and has no operands yet.
void lower_tcgen05(DraftOp op, ProgramScope& scope, Operands& operands, Draft& draft);

}  // namespace ptxemu
