#pragma once

#include <functional>

#include "tools/debug/debugger.h"

namespace ptxemu::debug {

// Runs a command, which gives its complaint, and prints one line of JSON in place of all that it prints.
// Returns whether there was no complaint.
bool answer_in_json(Debugger& debugger, const std::string& command,
                    const std::function<std::optional<std::string>()>& run);

}  // namespace ptxemu::debug
