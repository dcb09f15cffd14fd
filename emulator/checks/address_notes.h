#pragma once

#include "emulator/checks/transfer_history.h"
#include "emulator/machine/events/incidents.h"

namespace ptxemu {

// Says where a bad address came from.
void note_origins(const BadAccess& access, TransferHistory& history, Finding& finding);
void note_ended_variable(const BadAccess& access, Finding& finding);  // of a function that has returned

}  // namespace ptxemu
