#pragma once

#include <string>
#include <vector>

#include "frontend/types.h"

namespace ptxemu::ptx {

// The types between a demangled function's last parentheses.
std::vector<std::string_view> parameters_of(std::string_view signature);

// What a kernel's parameter points to, as its mangled name tells: f16 for `const __half2*`. None if that is
// not a number or a vector of numbers.
Type pointee_of(const std::string& mangled_kernel, size_t parameter);

}  // namespace ptxemu::ptx
