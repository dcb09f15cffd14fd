// Blackwell's float instructions that are a few older ones in a row: packed f32, mixed precision, and min and
// max of three. As those, they need no handlers, rules for poison or translations of their own.
#pragma once

#include "emulator/lower/operands.h"

namespace ptxemu {

bool is_expanded(const OpInfo& info);
// `op` has been started, and has no operands yet.
void lower_expansion(DraftOp op, Operands& operands, Draft& draft);

}  // namespace ptxemu
