#pragma once

#include <string_view>

#include "emulator/ir/opcode.h"

namespace ptxemu {

// The opcode is Unsupported if the instruction is malformed, or has no row in opcodes.def.
OpForm decode(const ptx::Instruction& instruction);
OpForm decode(std::string_view mnemonic);  // "add.ftz.f32"

}  // namespace ptxemu
