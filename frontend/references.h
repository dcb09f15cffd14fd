// Which functions and variables a piece of code names.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "frontend/module.h"

namespace ptxemu::ptx {

// Each of these operands, and the elements of each.
template <class Visit>
void for_each_operand(const std::vector<Operand>& operands, const Visit& visit) {
  for (const Operand& operand : operands) {
    visit(operand);
    for_each_operand(operand.elements, visit);
  }
}

// Every operand of the function's instructions, with the elements of each.
void for_each_operand(const Function& function,
                      const std::function<void(const Instruction&, const Operand&)>& visit);

// These functions and all that they name, however indirectly. Tables of functions are not followed.
std::vector<uint32_t> functions_named_from(const Module& module, std::vector<uint32_t> roots);

// The functions whose addresses the initialisers of variables hold.
std::vector<uint32_t> functions_in_tables(const Module& module);

// Those that an indirect call could reach: their address is in a table, or some instruction takes it.
std::vector<uint32_t> functions_pointed_to(const Module& module);

}  // namespace ptxemu::ptx
