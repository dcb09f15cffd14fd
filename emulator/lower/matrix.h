// Matrix instructions become ordinary loads and stores around one op that stays in registers. So bounds,
// poison, races and traces need no rules of their own for a matrix in memory.
#pragma once

#include "emulator/lower/operands.h"

namespace ptxemu {

// `op` has been started, and has no operands yet.
void lower_matrix(DraftOp op, ProgramScope& scope, Operands& operands, Draft& draft);

}  // namespace ptxemu
