#include "frontend/ptxas/regions.h"

namespace ptxemu::fuse {

using ptx::Type;

// Found by putting each form of instruction between a mul and an add.
bool ends_region(const Analysis& code, uint32_t index) {
  const ptx::Instruction& instruction = code.at(index);
  const std::string_view opcode = instruction.opcode;
  const Type type = instruction.type();
  if (instruction.form == nullptr || opcode == "call" || opcode == "membar" || opcode == "fence") return true;
  // A guard on arithmetic becomes a select. On any other instruction it becomes a branch.
  if (instruction.guard && !only_computes(instruction) && opcode != "bra") return true;
  if (opcode == "bfind") return ptx::bits_of(type) == 64;
  if (opcode == "rsqrt") return type == Type::F64 && !instruction.has("ftz");
  if (opcode == "sqrt" || opcode == "rcp") {
    return instruction.rounding != ptx::Rounding::None && !code.constants.operand({index, 1});
  }
  if (opcode != "div" && opcode != "rem") return false;
  return ptx::is_float(type) ? instruction.rounding != ptx::Rounding::None : type != Type::U32;
}

std::vector<uint32_t> find_regions(const Analysis& code) {
  const ControlFlow& flow = code.values.flow();
  std::vector<uint32_t> regions(code.function.body.size(), kNone);
  std::vector<uint32_t> last_region(flow.blocks.size());
  uint32_t count = 0;
  for (const uint32_t index : flow.order) {
    const std::vector<uint32_t>& predecessors = flow.blocks[index].predecessors;
    const bool continues = predecessors.size() == 1 && flow.blocks[predecessors[0]].successors.size() == 1;
    uint32_t region = continues ? last_region[predecessors[0]] : count++;
    for (uint32_t instruction = flow.blocks[index].begin; instruction < flow.blocks[index].end;
         ++instruction) {
      regions[instruction] = region;
      if (ends_region(code, instruction)) region = count++;
    }
    last_region[index] = region;
  }
  return regions;
}

}  // namespace ptxemu::fuse
