#pragma once

#include <string>

#include "emulator/machine/poison/poison.h"

namespace ptxemu {

struct FloatReason {
  std::string text;  // "the square root of a negative number (-0.9375)"
  std::string hint;
  bool in_product = false;  // of a fused instruction: the sum did nothing wrong
};

// Why the instruction at a poison's birth gave a NaN, an infinity or a flushed zero.
FloatReason reason_for(const Poison& poison);

}  // namespace ptxemu
