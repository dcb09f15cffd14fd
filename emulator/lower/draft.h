// A routine while its ops are being emitted.
#pragma once

#include <vector>

#include "emulator/ir/program.h"
#include "emulator/isa/semantics.h"

namespace ptxemu {

struct DraftOp {
  OpInfo info;
  isa::Semantics semantics;

  // For an op that is not what its instruction says. It keeps none of the modifiers.
  DraftOp& become(Opcode opcode) {
    static_cast<OpForm&>(info) = {opcode};
    return *this;
  }
};

struct Draft {
  Routine& routine;
  std::vector<DraftOp> ops;

  Value add_register(ptx::Type type, bool temporary) {
    const Value value{{}, width_of(type), type, static_cast<uint32_t>(routine.registers.size())};
    routine.registers.push_back({value, temporary});
    return value;
  }
};

}  // namespace ptxemu
