// What a kernel's mangled name says of its parameters. PTX itself knows a pointer only as 64 bits.
#pragma once

#include <string>
#include <vector>

#include "frontend/types.h"

namespace ptxemu::launch {

struct SourceParameter {
  std::string text;                    // "float const*"
  ptx::Type number = ptx::Type::None;  // what it is or points to, by the element; None if it may be anything
  bool is_pointer = false;             // or an array of Numba's
};

std::vector<SourceParameter> source_parameters(const std::string& mangled);  // none for extern "C"

// Whether numbers of one type keep their meaning when they are read as the other. Signs may differ.
bool may_pass_as(ptx::Type given, ptx::Type wanted);

}  // namespace ptxemu::launch
