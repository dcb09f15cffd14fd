#pragma once

#include <string>

#include "emulator/checks/finding.h"
#include "emulator/machine/poison/poison.h"

namespace ptxemu {

struct FloatReason {
  std::string text;  // "the square root of a negative number (-0.9375)"
  std::string hint;
  bool in_product = false;  // of a fused instruction: the sum did nothing wrong
};

// Why the instruction at a poison's birth gave a NaN, an infinity or a flushed zero.
// Of a kernel's birth, without the arguments of the math function around it, which come last.
std::span<const Witness> operands_shown(const Birth& birth);
FloatReason reason_for(const Poison& poison);

// The same for one that was born in a matrix product.
FloatReason product_reason(const Poison& poison);
std::string operand_name(const ProductStory& story, size_t operand);  // "A[3][5]"

// Adds to a finding about unwritten data which rows or columns it was: "row 3 of A was never written".
void note_unwritten_elements(const Birth& birth, Finding& finding);

}  // namespace ptxemu
