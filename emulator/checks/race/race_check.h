#pragma once

#include <memory>

#include "emulator/checks/finding.h"
#include "emulator/machine/events/events.h"

namespace ptxemu {

namespace race {
class RollCall;
}

// race: accesses of two threads that conflict, and that the PTX memory model does not put in order.
// It must hear of incidents before the checks whose findings a race may cause.
std::unique_ptr<Observer> make_race_check(FindingSink& sink, race::RollCall* roll_call = nullptr);

}  // namespace ptxemu
