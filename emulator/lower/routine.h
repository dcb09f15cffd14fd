#pragma once

#include "emulator/lower/scope.h"

namespace ptxemu {

// Runs the passes that turn one function into a routine.
Result<void> lower_routine(ProgramScope& scope, const ptx::Function& function, Routine& routine);

}  // namespace ptxemu
