#pragma once

#include <cstdint>
#include <vector>

#include "emulator/ir/op.h"

namespace ptxemu {

// What is known of the lanes that are running. It decides which values are sure to be alike in all of them.
enum class Lockstep : uint8_t {
  Lost,            // they may have come by different ways
  KeptInRows,      // all have run the same ops since the routine began, and lie in one row of their CTA
  KeptInSegments,  // the same, but only each quarter of the warp is sure to lie in one row
  OneLane,
};
constexpr unsigned kLocksteps = 4;

// By how much each register rises from one running lane to the next. A stride of 0 is certain. Any other
// holds unless a 32-bit index wrapped before it was widened. No stride is negative or large, so wraps cannot
// cancel.
class Strides {
 public:
  static constexpr uint8_t kVarying = UINT8_MAX;

  Strides() = default;
  Strides(const Routine& routine, Lockstep lockstep);

  uint8_t of(const Value& value) const;
  bool is_uniform(const Value& value) const { return of(value) == 0; }

 private:
  unsigned of_result(const OpInfo& op) const;
  unsigned of_product(const Value& a, const Value& b) const;

  const Routine* routine_ = nullptr;
  Lockstep lockstep_ = Lockstep::Lost;
  std::vector<uint8_t> strides_;  // by register
};

}  // namespace ptxemu
