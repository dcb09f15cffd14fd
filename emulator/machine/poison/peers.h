// The rules for poison are written for one lane. Most of a warp's lanes look the same to a rule, so it runs
// once for each set of such peers, and all of them get what it gives.
#pragma once

#include "emulator/machine/poison/step.h"

namespace ptxemu {

class Peers {
 public:
  Peers(Step& step, LaneMask lanes) : step_(step), lanes_(lanes) {}

  // Those of `among` that are like its first in the poison of their sources, and in `traits` if given. The
  // traits must cover whatever else the rule asks about a lane.
  static Peers first_of(Step& step, LaneMask among, const Lanes<uint64_t>* traits);

  LaneMask lanes() const { return lanes_; }
  unsigned lane() const { return lanes_.first(); }  // stands for all

  // The lanes in which these were born are known only to `give`.
  Poison source_poison(size_t source) const;
  Poison worst_source(size_t first = 0) const;

  // The poison is that of a source, or is born in this step. A lane alone can be given any.
  void give(size_t result, const Poison& poison) const;
  void spoil_results(const Poison& cause, uint64_t bits = UINT64_MAX) const;

 private:
  Step& step_;
  LaneMask lanes_;
};

template <class Rule>
void for_all_peers(Step& step, LaneMask lanes, const Lanes<uint64_t>* traits, Rule rule) {
  while (lanes) {
    const Peers peers = Peers::first_of(step, lanes, traits);
    rule(peers);
    lanes -= peers.lanes();
  }
}

inline uint8_t all_bytes(const Value& value) {
  return byte_mask(value.width == Width::Predicate ? 1 : 4 * cells_of(value.width));
}

}  // namespace ptxemu
