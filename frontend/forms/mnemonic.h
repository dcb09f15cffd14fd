#pragma once

#include <string_view>
#include <vector>

#include "frontend/forms/notation.h"
#include "frontend/instruction.h"

namespace ptxemu::ptx {

// All that follows from an instruction's dotted name. The parser works it out once for each spelling.
struct Mnemonic {
  Instruction blank;             // without operands; has a `problem` if there are no rows
  std::vector<const Row*> rows;  // those that the modifiers fit
};

Mnemonic decode_mnemonic(std::string_view spelling);

}  // namespace ptxemu::ptx
