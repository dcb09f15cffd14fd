#pragma once

#include "frontend/module.h"

namespace ptxemu::ptx {

// Fills in Variable::arrays. DWARF that it cannot read gives none.
void find_local_arrays(Module& module);

}  // namespace ptxemu::ptx
