// A loop that waits may count its turns, or read a clock to know how long to sleep. Then its registers never
// repeat, though it gets nowhere. This finds the registers that could make a difference.
#pragma once

#include <vector>

#include "emulator/ir/program.h"

namespace ptxemu {

// Of lanes that are about to run some op, for as long as they can come back to it.
struct LoopState {
  // The registers that decide what they do to memory and to other threads, and whether they leave.
  std::vector<Value> registers;
  bool is_timed = false;  // a clock decides too
  bool calls = false;     // so there is no telling
};

LoopState loop_state_at(const Op* pc);
// Fewer: those that decide which way the lanes go, for as long as their waits for mbarriers fail.
std::vector<Value> steering_registers_at(const Op* pc);

}  // namespace ptxemu
