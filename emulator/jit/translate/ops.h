#pragma once

#include "emulator/jit/translate/tracelet.h"

namespace ptxemu::jit {

// Writes an op of the routine that goes on to the next one, and passes it. Returns whether it ended the
// tracelet.
bool write_op(TraceletWriter& out, uint32_t op);

}  // namespace ptxemu::jit
