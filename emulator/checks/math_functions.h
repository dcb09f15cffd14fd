#pragma once

#include <optional>
#include <span>
#include <string>

#include "emulator/machine/events/site.h"

namespace ptxemu {

// The call of a math function that gave a NaN, or else an infinity, at a site: "logf(-2)". `tested` are the
// floats that the library's code looked at.
std::optional<std::string> math_call_at(const Site& site, std::span<const double> tested, bool gave_nan);

}  // namespace ptxemu
