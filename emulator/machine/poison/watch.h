// The one test that a warp without poison pays for: is a result NaN, infinite, or flushed to zero?
#pragma once

#include <cstdint>

#include "emulator/machine/exec/vectors.h"
#include "emulator/machine/exec/warp.h"

namespace ptxemu {

// The lanes in which an f32 op with .ftz, if it gave zero, would have flushed something to get there.
LaneMask flushable_lanes(const Warp& warp, const Op& op);

[[gnu::noinline]] bool deserves_care(const Warp& warp, const Op& op, LaneMask zero, LaneMask non_finite);

// Whether each NaN and infinity of a result, which has the cells of its type, comes of one among the sources.
// If those have no poison, then neither has it.
[[gnu::noinline]] bool only_hands_on(const Warp& warp, const Op& op, const void* result);
bool shows_every_nan(const Warp& warp);  // to a listener, and so even those need care

// Tests the floats of a result that an op watches. Each test gives bits that are zero unless it holds.
template <class C>
class Exponents {
 public:
  explicit Exponents(const Op& op)
      : exponents_(C{op.watch & ~Op::kWatchZeros} << (sizeof(C) * 8 - 32)),
        ones_(exponents_ & ~(exponents_ << 1)) {}

  // Adding one to an exponent of all ones carries into the sign bit, in every element of a packed word.
  C all_ones(C result) const { return ((result & exponents_) + ones_) & (exponents_ + ones_); }
  C all_zeros(C result) const { return all_ones(~result); }
  C either(C result) const { return all_ones(result) | all_zeros(result); }

 private:
  C exponents_;
  C ones_;
};

inline bool watches_zeros(const Op& op) { return (op.watch & Op::kWatchZeros) != 0; }

// A quick test, which errs on the side of care.
template <class C>
bool is_suspect(const Op& op, C result) {
  const Exponents<C> test(op);
  return (watches_zeros(op) ? test.either(result) : test.all_ones(result)) != 0;
}

template <VectorIsa kIsa, class C>
bool is_suspect(const Op& op, const Lanes<C>& result) {
  const Exponents<C> test(op);
  return watches_zeros(op) ? any_lane_has<kIsa>([&](unsigned lane) { return test.either(result[lane]); })
                           : any_lane_has<kIsa>([&](unsigned lane) { return test.all_ones(result[lane]); });
}

template <VectorIsa kIsa = VectorIsa::Baseline, class C>
bool may_bear_poison(const Warp& warp, const Op& op, const Lanes<C>& result, bool is_lanewise = false) {
  if (!is_suspect<kIsa>(op, result)) [[likely]]
    return false;
  const Exponents<C> test(op);
  const LaneMask zero =
      lanes_where<kIsa, C>([&](unsigned lane) { return test.all_zeros(result[lane]) != 0; });
  LaneMask non_finite = lanes_where<kIsa, C>([&](unsigned lane) { return test.all_ones(result[lane]) != 0; });
  if (is_lanewise && non_finite && !warp.supervised() && only_hands_on(warp, op, &result)) non_finite = {};
  return deserves_care(warp, op, zero & warp.active(), non_finite & warp.active());
}

}  // namespace ptxemu
