#pragma once

#include <unordered_map>

#include "emulator/lower/constants.h"
#include "emulator/lower/layout.h"
#include "emulator/lower/link.h"
#include "emulator/lower/lower.h"

namespace ptxemu {

// What the routines of one program share while they are lowered.
struct ProgramScope {
  Program& program;
  const ptx::Module& module;
  const Symbols& symbols;
  const LoweringOptions& options;
  Constants constants{program};
  Addresses addresses;                              // of shared, local and .param variables
  std::unordered_map<uint32_t, Routine*> routines;  // by the function's index in the module
  uint32_t frames_with_locals = 0;
  bool polls = false;  // some function has an instruction that could wait for another thread
};

}  // namespace ptxemu
