#pragma once

#include <span>

#include "emulator/ir/program.h"
#include "emulator/isa/semantics.h"

namespace ptxemu {

// Fills `Routine::shortcuts`. `semantics` are its ops'.
void choose_shortcuts(Routine& routine, std::span<const isa::Semantics> semantics, VectorIsa vectors);

}  // namespace ptxemu
