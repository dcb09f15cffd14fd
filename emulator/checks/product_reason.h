// Puts what happened in a matrix product into a finding's words.
#pragma once

#include <string>

#include "emulator/checks/finding.h"
#include "emulator/checks/float_reason.h"

namespace ptxemu {

// Of a NaN or an infinity that a product bore.
FloatReason product_reason(const Poison& poison);
std::string operand_name(const ProductStory& story, size_t operand);  // "A[3][5]"

// Adds to a finding about unwritten data which rows or columns it was: "row 3 of A was never written".
void note_unwritten_elements(const Birth& birth, Finding& finding);

}  // namespace ptxemu
