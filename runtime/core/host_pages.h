#pragma once

#include <cstdint>

#include "emulator/common/protection.h"

namespace ptxemu::runtime {

inline constexpr uint64_t kHostPageBytes = 4096;

// The strictest protection among this process's pages in a range. One that is not mapped is closed.
Protection host_protection(uint64_t start, uint64_t end);

}  // namespace ptxemu::runtime
