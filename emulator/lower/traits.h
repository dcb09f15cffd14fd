#pragma once

#include "emulator/lower/draft.h"
#include "emulator/lower/scope.h"

namespace ptxemu {

// Says of each op what poison tracking needs to know, and which results to watch.
void describe_poison(ProgramScope& scope, Draft& draft);

}  // namespace ptxemu
