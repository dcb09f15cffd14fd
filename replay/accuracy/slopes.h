// How the error of a float instruction's result follows from its operands':
//
//     error = own + slope[0] * error of operand 0 + ...
//
// `own` is what the instruction loses of the operands as they are. The slopes are secants, not tangents, so
// that this holds for large errors too. Each share of an operand's error goes on by the same slope.
#pragma once

#include "replay/accuracy/step.h"

namespace ptxemu::accuracy {

constexpr size_t kMostOperands = 3;

struct Slopes {
  Row own;
  std::array<Row, kMostOperands> of;
};

// How many operands an opcode of floats takes; 0 if it is not known.
size_t arity_of(Opcode opcode);

// Zero outside `lanes`. Of a result that overflowed, `own` is the exact value.
void find_slopes(const OpForm& form, std::span<const Operand> operands, const Precision& precision,
                 const Row& result, LaneMask lanes, Slopes& slopes);

// What is left of a * b + c, less `result`, with next to no rounding.
void residual(const Row& a, const Row& b, const Row& c, const Row& result, bool are_doubles, Row& left);

}  // namespace ptxemu::accuracy
