#pragma once

#include <vector>

#include "emulator/checks/race/race.h"

namespace ptxemu::race {

struct RaceFinding {
  Finding finding;
  Race race;  // the first of those that it stands for
};

// One finding for each bug among a launch's races, of the kinds that are checked, in the order in which they
// showed.
std::vector<RaceFinding> fold(const std::vector<Race>& races, const KindSet& kinds);

}  // namespace ptxemu::race
