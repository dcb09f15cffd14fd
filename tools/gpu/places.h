#pragma once

#include "emulator/checks/finding.h"
#include "frontend/printer.h"

namespace ptxemu::gpu {

// An instruction as the PTX has it, before any fusion.
inline Place place_of(const ptx::Module& module, const ptx::Function& function, uint32_t index) {
  const ptx::Instruction& instruction = function.body[index];
  return {source_stack(module, function, instruction),
          PtxPlace{module.name, instruction.line, ptx::print_instruction(module, function, instruction)}};
}

}  // namespace ptxemu::gpu
