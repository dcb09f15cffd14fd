// How many registers a vector operand takes, where that follows from the instruction's modifiers.
#pragma once

#include <cstddef>
#include <optional>

#include "frontend/forms/notation.h"

namespace ptxemu::ptx {

struct MatrixShape {
  uint32_t m = 0;
  uint32_t n = 0;
  uint32_t k = 0;
};

// From a modifier such as .m16n8k16.
std::optional<MatrixShape> matrix_shape(const Instruction& instruction);

struct Elements {
  size_t fewest = 1;  // both 0 if the modifiers contradict each other
  size_t most = 1;
  Type type = Type::None;
};

// `type` is what the rule gives the whole operand, and `written` is how many elements it has.
Elements expected_elements(const Instruction& instruction, const OperandRule& rule, Type type,
                           size_t written);

// Whether a texture's or surface's first coordinate is the index of a layer.
bool is_layered(const Instruction& instruction);

}  // namespace ptxemu::ptx
