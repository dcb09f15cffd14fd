// Makes a result's shadow from its slopes, and enters what the instruction did in the ledger.
#pragma once

#include "replay/accuracy/slopes.h"

namespace ptxemu::accuracy {

// Operands and slopes are as find_slopes has them. `form` need not be the step's own.
ShadowRef blame(const Step& step, const OpForm& form, std::span<const Operand> operands, const Slopes& slopes,
                const Precision& precision, const Row& result);

}  // namespace ptxemu::accuracy
