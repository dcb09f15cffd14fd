#pragma once

#include <string>

#include "frontend/module.h"

namespace ptxemu::ptx {

// PTX that ptxas accepts, and that means the same.
std::string print_module(const Module& module);

// "@%p1 add.f32 %f3, %f1, %f2", without the semicolon.
std::string print_instruction(const Module& module, const Function& function, const Instruction& instruction);
std::string print_operand(const Module& module, const Function& function, const Operand& operand);
std::string print_mnemonic(const Instruction& instruction);  // "add.f32"

}  // namespace ptxemu::ptx
