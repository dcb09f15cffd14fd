#include "frontend/ptxas/loops.h"

#include <algorithm>

#include "frontend/ptxas/division.h"
#include "frontend/ptxas/regions.h"

namespace ptxemu::fuse {
namespace {

using ptx::Instruction;
using ptx::Operand;

constexpr int kMaxUnrolledCost = 21;

bool writes(const Operand& operand, uint32_t reg) {
  if (operand.kind == Operand::Kind::Register)
    return operand.index == reg && operand.access != ptx::Access::Read;
  return std::ranges::any_of(operand.elements, [&](const Operand& element) { return writes(element, reg); });
}

// How many instructions of its own ptxas has for this one by then.
int cost(const Analysis& code, uint32_t index) {
  const Instruction& instruction = code.at(index);
  const std::string_view opcode = instruction.opcode;
  if (opcode == "mov" || opcode == "neg" || opcode == "abs") return 0;
  if (opcode == "mul" && !ptx::is_float(instruction.type())) return 0;  // it joins the add of an address
  if (is_approximate_division(instruction)) {
    return 2 + (scales_tiny_divisor(instruction) ? 3 : 0) + (scales_huge_divisor(instruction) ? 3 : 0);
  }
  return opcode == "sin" || opcode == "cos" ? 2 : 1;
}

bool forbids_unrolling(const ptx::Function& function, const ptx::BasicBlock& block) {
  auto pragma = std::ranges::lower_bound(function.pragmas, block.begin, {}, &ptx::Pragma::instruction);
  for (; pragma != function.pragmas.end() && pragma->instruction < block.end; ++pragma) {
    if (pragma->text == "nounroll") return true;
  }
  return std::ranges::count(function.header_pragmas, "nounroll", &ptx::Pragma::text) != 0;
}

bool is_worth_unrolling(const Analysis& code, const ptx::BasicBlock& block) {
  constexpr uint32_t kMaxLength = 4 * kMaxUnrolledCost;
  if (block.end - block.begin > kMaxLength || forbids_unrolling(code.function, block)) return false;
  int total = 1;  // the branch
  for (uint32_t index = block.begin; index + 1 < block.end; ++index) {
    if (ends_region(code, index)) return false;
    total += cost(code, index);
  }
  return total <= kMaxUnrolledCost;
}

// Whether the counter holds a constant when the loop is entered.
bool starts_at_constant(const Analysis& code, const ptx::BasicBlock& block, const Operand& counter) {
  constexpr int kMaxBlocksSearched = 4;
  const ptx::BasicBlock* before = &block;
  for (int searched = 0; searched < kMaxBlocksSearched && before->dominator != kNone; ++searched) {
    before = &code.values.flow().blocks[before->dominator];
    const std::vector<uint32_t> found = writers(code, *before, counter);
    if (!found.empty()) return code.constants.result(found.back()).has_value();
  }
  return false;
}

std::optional<CountedLoop> as_counted_loop(const Analysis& code, const ptx::BasicBlock& block) {
  const uint32_t branch = block.end - 1;
  if (code.at(branch).opcode != "bra" || !code.at(branch).guard) return {};
  const uint32_t test = code.values.makers(branch).front();
  if (test == kNone || test < block.begin || test >= block.end) return {};
  const Instruction& comparison = code.at(test);
  if (comparison.opcode != "setp" || comparison.operands.size() != 3 || ptx::is_float(comparison.type()))
    return {};

  const Operand& counter = comparison.operands[1];
  const uint32_t step = code.values.maker({test, 1});
  if (writers(code, block, counter) != std::vector{step}) return {};
  if (!writers(code, block, comparison.operands[2]).empty()) return {};
  const Instruction& addition = code.at(step);
  if (addition.opcode != "add" || !addition.flags.empty() ||
      addition.operands[2].kind != Operand::Kind::Integer ||
      writers(code, block, addition.operands[1]) != std::vector{step}) {
    return {};
  }
  // A loop whose number of trips is known is unrolled by other rules, which we do not know.
  if (code.constants.operand({test, 2}) && starts_at_constant(code, block, counter)) return {};
  return CountedLoop{block.begin, step, test, branch};
}

}  // namespace

std::vector<uint32_t> writers(const Analysis& code, const ptx::BasicBlock& block, const Operand& operand) {
  std::vector<uint32_t> found;
  for (uint32_t index = block.begin; index < block.end && operand.kind == Operand::Kind::Register; ++index) {
    const auto writes_it = [&](const Operand& other) { return writes(other, operand.index); };
    if (std::ranges::any_of(code.at(index).operands, writes_it)) found.push_back(index);
  }
  return found;
}

std::optional<CountedLoop> as_unrolled_loop(const Analysis& code, uint32_t block) {
  const ptx::BasicBlock& body = code.values.flow().blocks[block];
  if (std::ranges::count(body.successors, block) == 0 || !is_worth_unrolling(code, body)) return {};
  return as_counted_loop(code, body);
}

}  // namespace ptxemu::fuse
