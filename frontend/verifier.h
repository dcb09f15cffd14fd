// Checks an instruction against the table of forms.
#pragma once

#include <span>

#include "frontend/module.h"

namespace ptxemu::ptx {

struct Row;

// Sets `form` and each operand's `access` and `type`, or else `problem`. The parser has done this
// already: call it after changing an instruction's modifiers or operands.
void verify(const Module& module, const Function& function, Instruction& instruction);

// The same, given the rows that the instruction's modifiers fit.
void verify_operands(const Module& module, const Function& function, std::span<const Row* const> rows,
                     Instruction& instruction);

}  // namespace ptxemu::ptx
