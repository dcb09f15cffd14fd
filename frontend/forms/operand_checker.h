#pragma once

#include <optional>
#include <string>

#include "frontend/forms/notation.h"
#include "frontend/module.h"

namespace ptxemu::ptx {

struct Mismatch {
  std::optional<size_t> operand;  // none if their number is wrong
  std::string reason;             // continues "operand 2 of add.f32 ..."
  size_t progress = 0;            // greater for a row that is likelier to be the one meant
};

// Checks the operands against one row, and gives each its access and type. A vector register becomes a Vector
// of its components, and braces around a lone scalar are dropped.
std::optional<Mismatch> check_operands(const Module& module, const Function& function, const Row& row,
                                       Instruction& instruction);

}  // namespace ptxemu::ptx
