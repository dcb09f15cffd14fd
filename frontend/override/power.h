// Fast math's powf, and __powf, are ex2(y * lg2(x)). That is NaN in cases where C's pow is a number.
#pragma once

#include <optional>

#include "frontend/ptxas/editor.h"

namespace ptxemu {

struct FastPower {
  uint32_t last = 0;  // the ex2, in the function's body
  fuse::Use base;
  std::optional<fuse::Use> exponent;  // none for a square, whose logarithm is added to itself
};

// If an instruction of the function's body is the ex2 of one.
std::optional<FastPower> fast_power_at(const ptx::Function& function, const ptx::Instruction& instruction);

// What stands for the ex2 starts with two moves: of the base, and of the exponent.
void mend_power(const ptx::Function& function, const FastPower& power, fuse::Editor& editor);

}  // namespace ptxemu
