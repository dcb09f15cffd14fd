#pragma once

#include "emulator/ir/program.h"
#include "frontend/module.h"

namespace ptxemu {

// Finds the memory ops whose address is always one kernel argument or variable, plus an index. They are
// checked against that object, wherever the index takes them.
void find_anchors(const ptx::Module& module, Routine& routine);

}  // namespace ptxemu
