// How Ctrl-C stops kernels that do not end.
#pragma once

#include <optional>

#include "emulator/common/interruption.h"

namespace ptxemu {

// These two leave alone a signal that is handled or ignored already. A second signal is fatal at once.
// In a user's program, SIGINT and SIGTERM let kernels say where they are, and then end the process:
void stop_kernels_before_dying();
// In a command, they only interrupt, so that it can report:
void interrupt_on_signals();
std::optional<int> interrupted_status();  // to exit with, after such a signal

}  // namespace ptxemu
