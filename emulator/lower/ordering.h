#pragma once

#include <span>
#include <vector>

#include "frontend/module.h"

namespace ptxemu {

// Which of a function's instructions let a thread see what others are doing, without a barrier.
class Ordering {
 public:
  explicit Ordering(const ptx::Function& function);

  // Whether a loop around it may be waiting for another thread.
  bool polls(const ptx::Instruction& instruction) const;
  // Whether its outcome may depend on the order in which clusters run.
  bool sees_other_ctas(const ptx::Instruction& instruction) const;

 private:
  bool result_is_used(const ptx::Operand& result) const;

  std::vector<bool> read_;  // by register
};

// Whether it is a load that asks for what other threads may be writing just then.
bool is_volatile_load(const ptx::Instruction& instruction);

// Whether a loop of these instructions, in their order from its head, changes no memory and hands no register
// on to its next turn. Then only another thread can end it, even if its loads are plain ones.
bool stands_still(std::span<const ptx::Instruction* const> loop);

}  // namespace ptxemu
