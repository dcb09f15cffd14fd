// Questions about a place whose host stack, if it has one, is resolved.
#pragma once

#include <string>

#include "emulator/checks/finding.h"

namespace ptxemu {

// The innermost frame that is the user's own. Without line information it has only a function, and
// without a stack it is null.
const SourceFrame* own_frame(const Place& place);

bool has_source_line(const Place& place);

// Equal for two places that a user would call the same line.
std::string identity_of(const Place& place);

// Relative to the working directory, if the file lies below it.
std::string display_path(const std::string& path);

}  // namespace ptxemu
