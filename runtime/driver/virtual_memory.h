#pragma once

#include <optional>

#include "runtime/driver/address_ranges.h"

namespace ptxemu::runtime::driver {

std::optional<VirtualPlace> find_virtual_place(uint64_t address);  // nothing outside the reservations

}  // namespace ptxemu::runtime::driver
