// A routine while it is being lowered: its ops are in their final order, but registers have no slots yet.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>
#include <vector>

#include "emulator/ir/op.h"
#include "emulator/isa/semantics.h"

namespace ptxemu {

struct DraftOp {
  OpInfo info;
  isa::Semantics semantics;
  std::vector<uint32_t> targets;  // the ops that a branch may go to
  bool falls_through = true;
  bool parks = false;  // other lanes of the warp may run before it is over
  bool keeps_inactive_lanes = true;
  bool needs_supervision = false;  // its handler would not notice the poison that it may bear
  uint32_t watch = 0;
};

struct DraftRegister {
  Width width = Width::Word;
  ptx::Type type = ptx::Type::B32;
  bool temporary = false;  // made by lowering, and never read where it was not written
};

struct Draft {
  std::vector<DraftOp> ops;
  std::vector<DraftRegister> registers;

  Value add_register(ptx::Type type, bool temporary) {
    const Width width = width_of(type);
    registers.push_back({width, type, temporary});
    return {{}, width, type, static_cast<uint32_t>(registers.size() - 1)};
  }
};

inline bool is_one_of(std::string_view opcode, std::initializer_list<std::string_view> opcodes) {
  return std::ranges::find(opcodes, opcode) != opcodes.end();
}

// Calls `visit` with each value that an op reads.
template <class Info, class Visit>
void for_each_read(Info& info, Visit visit) {
  for (auto& source : info.sources) visit(source);
  for (auto& argument : info.arguments) visit(argument);
  if (info.guard) visit(*info.guard);
}

}  // namespace ptxemu
