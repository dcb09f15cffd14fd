// All that the passes know about one state of a function's body.
#pragma once

#include "frontend/ptxas/constants.h"
#include "frontend/ptxas/values.h"

namespace ptxemu::fuse {

struct Analysis {
  explicit Analysis(const ptx::Function& analysed)
      : function(analysed), values(analysed), constants(analysed, values) {}
  Analysis(const Analysis&) = delete;
  Analysis& operator=(const Analysis&) = delete;

  const ptx::Instruction& at(uint32_t index) const { return function.body[index]; }
  const ptx::Operand& at(Use use) const { return at(use.instruction).operands[use.operand]; }

  const ptx::Function& function;
  const Values values;
  const Constants constants;
};

}  // namespace ptxemu::fuse
