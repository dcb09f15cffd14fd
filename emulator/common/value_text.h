#pragma once

#include <cstdint>
#include <string>

#include "frontend/types.h"

namespace ptxemu {

// A value as people read it: "-0.9375", "{1, inf}", "-3", "true", or hexadecimal for untyped bits.
std::string value_text(ptx::Type type, uint64_t bits);

}  // namespace ptxemu
