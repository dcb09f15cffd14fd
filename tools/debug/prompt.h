#pragma once

#include "tools/debug/interpreter.h"

namespace ptxemu::debug {

void catch_interrupts();

// Reads and runs commands until `quit` or the end of the input. On a terminal there are editing, history and
// completion, if libedit is installed. Returns false if a command from a pipe or a file failed.
bool converse(Interpreter& interpreter);

}  // namespace ptxemu::debug
