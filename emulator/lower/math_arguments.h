#pragma once

#include <vector>

#include "emulator/ir/program.h"

namespace ptxemu {

// The floats that the inlined math function around an op may have been called with, the likeliest first.
std::vector<Value> likely_arguments(const OpInfo& op);

}  // namespace ptxemu
