// With -G, each local array is taken out of the one variable that nvcc has put it in, and gets its own
// bounds.
#pragma once

#include <vector>

#include "emulator/ir/program.h"

namespace ptxemu {

// None, unless every use of the frame plainly means one variable.
std::vector<const ptx::Variable*> movable_arrays(const ptx::Function& function);

// Makes a copy of the function find those arrays where the layout has them.
void move_arrays(const ptx::Function& function, const FrameLayout& layout, ptx::Function& copy);

}  // namespace ptxemu
