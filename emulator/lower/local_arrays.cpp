#include "emulator/lower/local_arrays.h"

#include <algorithm>

#include "frontend/references.h"

namespace ptxemu {
namespace {

bool is_register_named(const ptx::Function& function, const ptx::Operand& operand, std::string_view name) {
  return operand.kind == ptx::Operand::Kind::Register && function.registers[operand.index].name == name;
}

// The operand that holds the offset, in `add d, %SP, offset` or `[%SP+offset]`.
template <class Instruction>
auto* frame_offset_in(const ptx::Function& function, Instruction& instruction) {
  auto& operands = instruction.operands;
  if (instruction.opcode == "add" && operands.size() == 3 &&
      is_register_named(function, operands[1], "%SP") && operands[2].kind == ptx::Operand::Kind::Integer)
    return &operands[2];
  const auto address = std::ranges::find_if(operands, [&](const ptx::Operand& operand) {
    return operand.kind == ptx::Operand::Kind::Address && !operand.elements.empty() &&
           is_register_named(function, operand.elements.front(), "%SP");
  });
  return address != operands.end() ? &*address : nullptr;
}

// Optimised code uses %SPL too, and may fold the end of one array into the start of the next.
bool uses_frame_plainly(const ptx::Function& function, const ptx::Instruction& instruction) {
  if (instruction.operands.empty() || frame_offset_in(function, instruction) != nullptr) return true;
  const auto is_frame = [&](const ptx::Operand& operand) {
    return is_register_named(function, operand, "%SP") || is_register_named(function, operand, "%SPL");
  };
  bool uses_it = false;
  auto visit = [&](const ptx::Operand& operand) { uses_it |= is_frame(operand); };
  ptx::for_each_operand(instruction.operands, visit);
  return !uses_it || is_frame(instruction.operands.front());
}

}  // namespace

std::vector<const ptx::Variable*> movable_arrays(const ptx::Function& function) {
  const auto whole = std::ranges::find(function.variables, ptx::Space::Local, &ptx::Variable::space);
  if (whole == function.variables.end() || whole->arrays.empty() ||
      std::ranges::count(function.variables, ptx::Space::Local, &ptx::Variable::space) != 1 ||
      !std::ranges::all_of(function.body,
                           [&](const auto& each) { return uses_frame_plainly(function, each); }))
    return {};
  std::vector<const ptx::Variable*> arrays;
  for (const ptx::Variable& array : whole->arrays) {
    const auto overlaps = [&](const ptx::Variable& other) {
      return *other.offset < *array.offset + array.bytes && *array.offset < *other.offset + other.bytes;
    };
    // Objects start at whole words, and an array must keep its alignment.
    if (array.bytes != whole->bytes && *array.offset % sizeof(uint32_t) == 0 &&
        std::ranges::count_if(whole->arrays, overlaps) == 1)
      arrays.push_back(&array);
  }
  return arrays;
}

void move_arrays(const ptx::Function& function, const FrameLayout& layout, ptx::Function& copy) {
  if (layout.locals.size() < 2 || layout.locals.front().variable->arrays.empty()) return;
  for (ptx::Instruction& instruction : copy.body) {
    ptx::Operand* operand = frame_offset_in(function, instruction);
    if (operand != nullptr) operand->value = layout.offset_of(layout.locals.front(), operand->value);
  }
}

}  // namespace ptxemu
