#pragma once

#include "emulator/jit/translate/stretch.h"

namespace ptxemu::jit {

// Writes an op that goes on to the next one, and passes it. Returns whether it ended the stretch.
bool write_op(Stretches& out, uint32_t op);

}  // namespace ptxemu::jit
