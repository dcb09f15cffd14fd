// The least .version and .target that each part of PTX needs.
#pragma once

#include <compare>
#include <cstdint>
#include <string_view>

#include "frontend/instruction.h"

namespace ptxemu::ptx {

// Nothing before PTX 1.5 or sm_13 is told apart, nor the specific targets after sm_90a.
struct Requirement {
  uint32_t version = 10;  // 78 for PTX 7.8
  uint32_t architecture = 10;
  bool specific = false;  // a target with a suffix, such as sm_90a

  auto operator<=>(const Requirement&) const = default;
};

Requirement operator|(const Requirement& a, const Requirement& b);  // what meets both

// It depends on the spelling and on the number, kinds and types of the operands, and on nothing else.
Requirement requirement_of(const Instruction& instruction);
Requirement requirement_of_special_register(std::string_view name);  // without the percent sign
Requirement requirement_of_directive(std::string_view name);         // of a function, without the dot

}  // namespace ptxemu::ptx
