// Finds the float modifiers that stand between a capture and a goal, by delta debugging.
//
// A candidate is one change to one instruction, such as dropping its .ftz. More changes are not always
// better, so the search first looks for any set that reaches the goal: all of one kind, all on one line, or
// one alone. It then shrinks that set until no change can be dropped. Each trial is a replay of all the
// chosen launches.
#pragma once

#include "replay/bisect/evidence.h"

namespace ptxemu::bisect {

struct Blame {
  Candidate candidate;
  std::optional<Evidence> evidence;
};

struct Bisection {
  std::string shortfall;  // of the code as it was captured; empty if that reaches the goal
  size_t candidates = 0;
  uint64_t runs = 0;
  std::vector<Blame> blamed;  // empty if no set was found
};

Bisection bisect(const ChosenLaunches& launches, const EmulatorOptions& options, Goal& goal,
                 const std::function<void()>& on_trial);

}  // namespace ptxemu::bisect
