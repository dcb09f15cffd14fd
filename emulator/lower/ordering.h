#pragma once

#include <span>
#include <vector>

#include "emulator/ir/program.h"
#include "frontend/module.h"

namespace ptxemu {

// Which of a function's instructions let a thread see what others are doing, without a barrier. Loops get
// their glue by this, so it must be known before there are ops.
class Ordering {
 public:
  explicit Ordering(const ptx::Function& function);

  // Whether a loop around an instruction may be waiting for another thread.
  bool polls(uint32_t instruction) const;
  // Whether its outcome may depend on the order in which clusters run.
  bool sees_other_ctas(uint32_t instruction) const;
  // Whether it could tell that only by rounding, and could as well take effect later.
  bool only_sums(uint32_t instruction) const;
  // Whether a loop of these instructions, in their order from its head, changes no memory and hands no
  // register on to its next turn. Then only another thread can end it, even if its loads are plain ones.
  bool stands_still(std::span<const uint32_t> loop) const;

 private:
  bool result_is_used(uint32_t instruction) const;

  const ptx::Function& function_;
  std::vector<OpForm> forms_;  // by instruction
  std::vector<bool> read_;     // by register
};

// See Program::atomics_come_last.
bool has_atomics_last(const Routine& kernel);

}  // namespace ptxemu
