// Of two f64 NaNs, the device keeps the second operand's, and ptxas does not leave operands where PTX has
// them. It puts the older value first. A value that is merged from several paths counts as newer than any
// other, and a constant comes last.
#include <algorithm>
#include <array>
#include <utility>

#include "frontend/ptxas/loops.h"
#include "frontend/ptxas/passes.h"

namespace ptxemu::fuse {
namespace {

// Integer arithmetic works on halves of 64 bits, and a result with one use is put together only there.
bool is_made_in_place(const Analysis& code, uint32_t index) {
  const ptx::Instruction& instruction = code.at(index);
  const bool computes = only_computes(instruction) && !instruction.is_one_of({"mov", "cvta", "selp", "slct"});
  return computes && !ptx::is_float(instruction.type()) && code.values.uses(index).size() == 1;
}

}  // namespace

void order_operands(const Analysis& code, Editor& editor) {
  // ptxas turns sub round too, but the negation would slow down the many that never see two NaNs.
  constexpr std::array<std::string_view, 6> kCommutative{"add", "mul", "fma", "mad", "min", "max"};
  const ControlFlow& flow = code.values.flow();
  // Once a loop is unrolled, most copies of its body get their merged values straight from the copy before.
  std::vector<uint32_t> merge_births(flow.blocks.size());
  for (const uint32_t block : flow.order) {
    merge_births[block] = as_unrolled_loop(code, block) ? flow.blocks[block].begin : kNone - 1;
  }
  std::vector<uint32_t> births(code.function.body.size());
  const auto birth_of = [&](Use use) {
    if (code.constants.needs_no_register(use)) return kNone;
    const uint32_t maker = code.values.maker(use);
    if (maker == kNone) return merge_births[flow.block_of[use.instruction]];
    return is_made_in_place(code, maker) ? use.instruction + 1 : births[maker];
  };

  for (const uint32_t index : code.values.live()) {
    const ptx::Instruction& instruction = code.at(index);
    const std::string_view opcode = instruction.opcode;
    births[index] = index + 1;
    if (instruction.form == nullptr || ptx::bits_of(instruction.type()) != 64) continue;
    if (opcode == "mov" || opcode == "neg" || opcode == "abs") {
      if (code.at({index, 1}).kind == ptx::Operand::Kind::Register) births[index] = birth_of({index, 1});
      continue;
    }
    const bool commutes = std::ranges::count(kCommutative, opcode) != 0;
    if (!commutes || instruction.type() != ptx::Type::F64 || birth_of({index, 1}) <= birth_of({index, 2}))
      continue;
    std::vector<ptx::Operand> sources(instruction.operands.begin() + 1, instruction.operands.end());
    std::swap(sources[0], sources[1]);
    editor.replace(index).finish(instruction.spelling, std::move(sources));
  }
}

}  // namespace ptxemu::fuse
