#pragma once

#include <cstdint>
#include <string>

#include "emulator/common/basics.h"
#include "frontend/types.h"

namespace ptxemu {

// A value as people read it: "-0.9375", "{1, inf}", "-3", "true", or hexadecimal for untyped bits.
std::string value_text(ptx::Type type, uint64_t bits);
std::string value_and_bits(ptx::Type type, uint64_t bits);  // a float's too: "1.5 (0x3fc00000)"

}  // namespace ptxemu
