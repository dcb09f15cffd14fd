#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "frontend/types.h"

namespace ptxemu {

// A type that an argument or an array's element can have: PTX's name, or i8 to i64 for s8 to s64.
std::optional<ptx::Type> scalar_type_named(std::string_view name);

// The bytes of a number as a command line spells it. Hexadecimal gives a float's bits. An integer whose sign
// the PTX leaves open, as nvcc does, may be of either sign.
std::optional<std::string> parse_scalar(ptx::Type type, std::string_view text, bool either_sign);

std::optional<uint64_t> parse_address(std::string_view text);  // 0x...

}  // namespace ptxemu
