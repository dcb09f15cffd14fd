#pragma once

#include "tools/debug/debugger.h"

namespace ptxemu::debug {

// The `why` command: the slice of a value, as it is at this moment.
void explain(Debugger& debugger, const std::string& text);

}  // namespace ptxemu::debug
