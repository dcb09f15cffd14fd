#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "emulator/ir/program.h"
#include "emulator/lower/definitions.h"
#include "emulator/lower/draft.h"

namespace ptxemu {

// By how much each register rises from one running lane to the next. A stride of 0 is certain. Any other
// holds unless a 32-bit index wrapped before it was widened. No stride is negative or large, so wraps cannot
// cancel.
class Strides {
 public:
  static constexpr uint8_t kVarying = UINT8_MAX;

  Strides(const Draft& draft, const Definitions& definitions, std::span<const Value> read_before_written);

  // Works them out for lanes of which this much is known.
  void assume(Lockstep lockstep);
  uint8_t of(const Value& value) const;
  bool is_uniform(const Value& value) const { return of(value) == 0; }

 private:
  // What an op's results have, unless all its sources are uniform.
  enum class Rule : uint8_t { Varies, Loads, Computes, Keeps, Adds, Subtracts, Multiplies, Shifts };

  static Rule rule_of(const DraftOp& op);
  unsigned of_result(uint32_t op) const;
  unsigned of_product(const Value& a, const Value& b) const;

  const Draft& draft_;
  const Definitions& definitions_;
  std::span<const Value> read_before_written_;
  std::vector<Rule> rules_;  // by op
  Lockstep lockstep_ = Lockstep::Lost;
  std::vector<uint8_t> strides_;  // by register
};

}  // namespace ptxemu
