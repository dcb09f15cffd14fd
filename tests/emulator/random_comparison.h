#pragma once

#include <cstdint>

#include "emulator/emulator.h"

namespace ptxemu::test {

// Runs random kernels as `options` say, and again with every op in a careful step. Bits, faults and findings
// must be the same.
void compare_with_careful_steps(EmulatorOptions options, uint64_t usual_count);

}  // namespace ptxemu::test
