#pragma once

#include <memory>

#include "emulator/checks/finding.h"
#include "emulator/machine/events/listener.h"

namespace ptxemu {

namespace race {
class RollCall;
}

// As the registry makes it, and `roll_call` hears of every pair of threads that race.
std::unique_ptr<Listener> make_race_check(FindingSink& sink, race::RollCall* roll_call);

}  // namespace ptxemu
