#pragma once

#include <optional>
#include <string_view>

#include "frontend/types.h"

namespace ptxemu::ptx {

struct SpecialRegister {
  std::string_view name;  // without the percent sign; never dangles
  Type type = Type::U32;
  uint8_t vector = 1;
};

std::optional<SpecialRegister> special_register_named(std::string_view name);

}  // namespace ptxemu::ptx
