// ptxas unrolls a short counted loop before it fuses. It runs four iterations at a time while it can, then
// two, then one. A product that one iteration leaves to the next is fused inside such a group, and rounded
// between groups. Other loops give the same bits either way, and are left alone.
#include "frontend/printer.h"
#include "frontend/ptxas/loops.h"
#include "frontend/ptxas/passes.h"
#include "frontend/ptxas/products.h"

namespace ptxemu::fuse {
namespace {

using ptx::Instruction;
using ptx::Operand;

bool carries_product(const Analysis& code, const ptx::BasicBlock& block) {
  const auto leaves_product = [&](uint32_t writer) {
    while (writer != kNone && writer >= block.begin && writer < block.end) {
      const std::optional<Copy> copy = as_copy(code, writer);
      if (!copy) return is_product(code, writer);
      writer = code.values.maker({writer, copy->operand});
    }
    return false;
  };
  for (uint32_t index = block.begin; index < block.end; ++index) {
    for (uint32_t operand = 1; operand < code.at(index).operands.size(); ++operand) {
      const Use use{index, operand};
      if (!is_sum(code.at(index)) && !as_copy(code, index) && !scale_exponent(code, use)) continue;
      const std::vector<uint32_t> found = writers(code, block, code.at(use));
      if (!found.empty() && found.front() >= index && leaves_product(found.back())) return true;
    }
  }
  return false;
}

// Runs `size` iterations as straight-line code if that many remain, and returns to the loop's head.
void add_group(const Analysis& code, const CountedLoop& loop, int size, const Operand& exit,
               Replacement& out) {
  const Instruction& step = code.at(loop.step);
  const Instruction& test = code.at(loop.test);
  const Operand too_few = out.new_label();
  Operand counter = step.operands[1];
  for (int iteration = 1; iteration < size; ++iteration) {
    counter = out.glue(ptx::print_mnemonic(step), step.type(), {counter, step.operands[2]});
    Operand stops = out.glue(ptx::print_mnemonic(test), ptx::Type::Pred, {counter, test.operands[2]});
    stops.negated = !code.at(loop.branch).guard->negated;
    out.jump(too_few, stops);
  }
  for (int iteration = 0; iteration < size; ++iteration) {
    for (uint32_t index = loop.begin; index < loop.branch; ++index) out.copy(index);
  }
  out.copy(loop.branch);
  out.jump(exit);
  out.place(too_few);
}

}  // namespace

void unroll_loops(const Analysis& code, Editor& editor) {
  const ControlFlow& flow = code.values.flow();
  for (const uint32_t index : flow.order) {
    const ptx::BasicBlock& block = flow.blocks[index];
    const std::optional<CountedLoop> loop = as_unrolled_loop(code, index);
    if (!loop || !carries_product(code, block)) continue;

    Replacement& out = editor.precede(block.begin);
    const Operand exit = editor.label_before(block.end);
    add_group(code, *loop, 4, exit, out);
    add_group(code, *loop, 2, exit, out);
  }
}

}  // namespace ptxemu::fuse
