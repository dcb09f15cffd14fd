// Code often loads from a clamped address in every lane, and uses the value in some. What the others have
// loaded cannot change a result, so a race there is harmless.
#pragma once

#include <optional>
#include <vector>

#include "emulator/ir/program.h"

namespace ptxemu::race {

// The conditions under which a load's value is used, if all can be worked out when it is made.
class LoadUses {
 public:
  static std::optional<LoadUses> of(const OpInfo& load);

  LaneMask users(Warp& warp) const;  // of a warp that is at the load

 private:
  struct Condition {
    Slot predicate;
    bool negated = false;
  };
  class Finder;

  std::vector<Op> slice_;  // computes the predicates early, in scratch cells
  std::vector<Condition> conditions_;
};

}  // namespace ptxemu::race
