#pragma once

#include <string_view>

namespace ptxemu::isa {

// Whether a call to this undefined function uses the device's heap or launches work. CTAs can then tell in
// which order they ran.
bool needs_device_heap(std::string_view name);

bool is_in_device_runtime(std::string_view name);

// Whether a device would supply this function, though we may not.
bool is_provided_by_device(std::string_view name);

}  // namespace ptxemu::isa
