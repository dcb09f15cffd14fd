#pragma once

#include "emulator/lower/draft.h"
#include "emulator/lower/scope.h"

namespace ptxemu {

// Fills `Routine::shortcuts`, for a routine whose ops have been assembled from `draft`.
void choose_shortcuts(const ProgramScope& scope, const Draft& draft, Routine& routine);

}  // namespace ptxemu
