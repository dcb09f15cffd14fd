// Computing a predicate and branching on it, apart or in one handler.
#pragma once

#include "emulator/isa/semantics.h"
#include "emulator/machine/exec/warp.h"

namespace ptxemu::isa {

inline const Op* target_of(const Op* op) { return op + static_cast<int64_t>(op->mode); }

inline const Op* branch_on(Warp& warp, const Op* op, LaneMask predicate, bool negated) {
  const LaneMask taken = warp.active() & (negated ? ~predicate : predicate);
  if (!taken) return warp.go_to(op + 1);
  if (taken == warp.active()) return warp.branch(op, target_of(op));
  return warp.diverge(taken, target_of(op), op + 1);
}

inline void commit(const Warp& warp, const Op* op, LaneMask result, unsigned index = 0) {
  auto& predicate = warp.at<LaneMask>(op->slots[index]);
  predicate = (predicate - warp.active()) | (result & warp.active());
}

// The handlers of an op whose one result is a predicate. `Test::of_all<kIsa>` computes it, and `Test::of_one`
// does so for one lane.
template <class Test>
struct Predicate {
  template <bool kScalar, bool kBranches>
  struct Body {
    template <VectorIsa kIsa>
    static const Op* run(Warp& warp, const Op* op) {
      LaneMask result;
      if constexpr (kScalar) {
        result.bits = 0U - Test::of_one(warp, *op, warp.active().first());
      } else {
        result = Test::template of_all<kIsa>(warp, *op);
      }
      commit(warp, op, result);
      return kBranches ? branch_on(warp, op + 1, result, op[1].info->guard_negated) : op + 1;
    }
  };

  static constexpr Shortcuts kShortcuts{.scalar = builds_of<Body<true, false>>(),
                                        .then_branch = builds_of<Body<false, true>>(),
                                        .scalar_then_branch = builds_of<Body<true, true>>()};
  static constexpr Semantics semantics(uint64_t mode = 0) {
    return vectorised<Body<false, false>>(mode).with(kShortcuts);
  }
};

// What set and setp make of a comparison and their last source.
constexpr bool combined(Combine combine, bool a, bool b) {
  switch (combine) {
    case Combine::And: return a && b;
    case Combine::Or: return a || b;
    case Combine::Xor: return a != b;
    default: return a;
  }
}

}  // namespace ptxemu::isa
