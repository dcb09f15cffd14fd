// Which instruction made each operand, and who reads each result. ptxas reasons about values, while PTX
// may write one register many times, so this is static single assignment form, kept beside the body.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "frontend/control_flow.h"
#include "frontend/module.h"

namespace ptxemu::fuse {

using ptx::ControlFlow;
using ptx::kNone;

// It makes its results of its own thread's operands.
bool only_computes(const ptx::Instruction& instruction);

// A place where a value is read.
struct Use {
  uint32_t instruction = kNone;  // kNone where it meets another value of its register, or leaves the function
  uint32_t operand = kNone;      // kNone unless the value is the whole operand

  bool operator==(const Use&) const = default;
};

class Values {
 public:
  explicit Values(const ptx::Function& function);

  const ControlFlow& flow() const { return flow_; }

  // The instructions that can be reached and can affect a side effect, each after those that made its
  // operands.
  const std::vector<uint32_t>& live() const { return live_; }

  // The one instruction whose whole result this operand always is, or kNone.
  uint32_t maker(Use use) const;

  // The same for each register that an instruction reads, those inside vectors and addresses too.
  std::vector<uint32_t> makers(uint32_t instruction) const;

  // The live uses of an instruction's first operand, if it is a register that the instruction writes.
  std::span<const Use> uses(uint32_t instruction) const;

  // Whether dead code reads that result too.
  bool has_dead_use(uint32_t instruction) const;

  // Whether two operands are registers that hold one value.
  bool same(Use a, Use b) const { return read_by(a) != kUnknown && read_by(a) == read_by(b); }

  // Whether an operand could as well be read by a later instruction, which its own dominates.
  bool still_holds(Use use, uint32_t later) const;

 private:
  class Builder;

  static constexpr uint32_t kUnknown = 0;  // the value of a register that nothing has written

  struct Value {
    uint32_t instruction = kNone;  // that made it; kNone for a merge
    std::vector<uint32_t> merged;  // the values that meet in a merge
    std::vector<Use> uses;
    bool has_dead_use = false;
  };

  struct Read {
    uint32_t value = kUnknown;
    uint32_t operand = kNone;
  };

  uint32_t read_by(Use use) const;
  uint32_t maker_of(uint32_t value) const;

  const ptx::Function& function_;
  ControlFlow flow_;
  std::vector<Value> values_{1};
  std::vector<std::vector<Read>> reads_;       // by instruction
  std::vector<uint32_t> results_;              // by instruction
  std::vector<std::vector<uint32_t>> writes_;  // by register: the instructions, in rising order
  std::vector<uint32_t> live_;
};

}  // namespace ptxemu::fuse
