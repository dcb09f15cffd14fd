#pragma once

#include <cstdint>

#include "emulator/ir/program.h"

namespace ptxemu {

// What PTX alone tells of the stack that a kernel would take on a device.
struct StackUse {
  uint64_t most_bytes = 0;    // a generous guess: all variables, and every register spilled
  bool is_unbounded = false;  // it may recurse, or calls alloca
};

StackUse stack_use_of(const Program& program);

}  // namespace ptxemu
