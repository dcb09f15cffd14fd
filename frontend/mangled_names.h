// What a mangled name says of the source. PTX itself knows a pointer only as 64 bits.
#pragma once

#include <string>
#include <vector>

#include "frontend/types.h"

namespace ptxemu::ptx {

struct SourceParameter {
  std::string text;            // "float const*"
  Type number = Type::None;    // what it is or points to, by the element; None if it may be anything
  bool is_pointer = false;     // or an array of Numba's
  unsigned element_bytes = 0;  // of what it points to, a vector whole; 0 if that is not known
};

std::vector<SourceParameter> source_parameters(const std::string& mangled);  // none for extern "C"

// f16 for `const __half2*`. None unless the parameter points to numbers, or to vectors of them.
Type pointee_of(const std::string& mangled, size_t parameter);

// "tile", for a variable inside a function, which demangles to "scale(float*)::tile".
std::string variable_name(const std::string& mangled);

}  // namespace ptxemu::ptx
