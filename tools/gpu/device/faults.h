// Why a kernel stopped, in words that both machines share.
#pragma once

#include <optional>
#include <string_view>

#include "emulator/common/launch.h"

namespace ptxemu::gpu {

std::string_view fault_name(Fault fault);  // "illegal-address"; a deadlock is a "hang"
std::optional<Fault> fault_of(int driver_error);

}  // namespace ptxemu::gpu
