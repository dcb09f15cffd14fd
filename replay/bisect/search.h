#pragma once

#include <functional>

#include "replay/bisect/candidates.h"

namespace ptxemu::bisect {

using Reaches = std::function<bool(const Candidates&)>;

// A set that reaches the goal, and from which no one change can be dropped. Empty if none was found.
Candidates search(const std::vector<Candidate>& all, bool other_roundings, const Reaches& reaches);

}  // namespace ptxemu::bisect
