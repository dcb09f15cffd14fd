// Questions about a place whose host stack, if it has one, is resolved.
#pragma once

#include <string>

#include "emulator/checks/finding.h"

namespace ptxemu {

// The innermost frame that is the user's own. Without line information it has only a function, and
// without a stack it is null.
const SourceFrame* own_frame(const Place& place);

bool has_source_line(const Place& place);

std::string file_and_line(
    const Place& place);  // of an instruction: "scale.cu:12", or else its line in the PTX

// Equal for two places that a user would call the same line.
std::string identity_of(const Place& place);

// Relative to the working directory, if the file lies below it.
std::string display_path(const std::string& path);

}  // namespace ptxemu
