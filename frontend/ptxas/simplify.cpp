#include <array>
#include <unordered_map>

#include "frontend/ptxas/division.h"
#include "frontend/ptxas/passes.h"
#include "frontend/ptxas/products.h"

namespace ptxemu::fuse {
namespace {

using numerics::kF32;
using ptx::Instruction;
using ptx::Operand;
using ptx::Type;

// Each rule returns whether it applied.
class Simplifier {
 public:
  Simplifier(const Analysis& code, Editor& editor) : code_(code), editor_(editor) {}

  // Division of halves by a constant leaves such branches, and a branch that is gone ends no region.
  bool fold_branch(uint32_t index) {
    const Instruction& branch = code_.at(index);
    if (branch.opcode != "bra" || !branch.guard) return false;
    const uint32_t test = code_.values.makers(index).front();
    if (test == kNone || !code_.constants.result(test)) return false;
    Replacement& out = editor_.replace(index);
    if ((code_.constants.result(test) != 0) != branch.guard->negated) out.jump(branch.operands.front());
    return true;
  }

  bool fold_approximation(uint32_t index) {
    const std::optional<uint64_t> result = code_.constants.result(index);
    if (!result || !(code_.at(index).has("approx") || code_.at(index).has("full"))) return false;
    editor_.replace(index).finish("mov.f32", {float_literal(Type::F32, *result)});
    return true;
  }

  // The reciprocal is then correctly rounded, which the special-function unit's is not.
  bool multiply_by_reciprocal(uint32_t index) {
    const Instruction& division = code_.at(index);
    if (!is_approximate_division(division) || division.opcode != "div") return false;
    const std::optional<uint64_t> constant = code_.constants.operand({index, 2});
    if (!constant) return false;
    const ConstantDivisor divisor = divide_by_constant(division, *constant);
    const std::string_view multiply = division.has("ftz") ? "mul.ftz.f32" : "mul.f32";
    Replacement& out = editor_.replace(index);
    Operand dividend = division.operands[1];
    if (divisor.scale != kF32.one()) {
      dividend = out.glue(multiply, Type::F32, {dividend, float_literal(Type::F32, divisor.scale)});
    }
    out.finish(multiply, {dividend, float_literal(Type::F32, divisor.reciprocal)});
    return true;
  }

  // 1 / (1 / x) is x, and a / (1 / x) is a * x.
  bool cancel_reciprocals(uint32_t index) {
    const Instruction& outer = code_.at(index);
    const bool divides = outer.opcode == "div" && outer.has("approx") && outer.has("ftz");
    if (!divides && !is_unit_reciprocal(index)) return false;
    const uint32_t inner = maker_before_moves({index, divides ? 2U : 1U});
    if (inner == kNone || !is_unit_reciprocal(inner) || code_.constants.result(inner)) return false;
    const Operand x = code_.values.still_holds({inner, 1}, index) ? code_.at({inner, 1}) : saved(inner);
    if (divides) {
      editor_.replace(index).finish("mul.ftz.f32", {outer.operands[1], x});
    } else {
      editor_.replace(index).finish("mov.f32", {x});
    }
    return true;
  }

  // The multiplication would have replaced a NaN with the canonical one.
  bool drop_multiplication_by_one(uint32_t index) {
    const Instruction& multiply = code_.at(index);
    if (multiply.opcode != "mul" || (multiply.type() != Type::F32 && multiply.type() != Type::F64))
      return false;
    const std::optional<Copy> copy = as_copy(code_, index);
    if (!copy || copy->negates || copy->flushes) return false;
    editor_.replace(index).finish(multiply.type() == Type::F32 ? "mov.f32" : "mov.f64",
                                  {multiply.operands[copy->operand]});
    return true;
  }

  // neg and abs become modifiers of a select's operands. A select only moves bits, so a NaN keeps its payload
  // and changes its sign.
  bool select_signed_bits(uint32_t index) {
    const Instruction& select = code_.at(index);
    if (select.opcode != "selp" || select.type() != Type::F32 || as_copy(code_, index)) return false;
    const std::array<std::optional<Operand>, 2> twins{bitwise_twin({index, 1}), bitwise_twin({index, 2})};
    if (!twins[0] && !twins[1]) return false;
    editor_.replace(index).finish("selp.f32", {twins[0].value_or(select.operands[1]),
                                               twins[1].value_or(select.operands[2]), select.operands[3]});
    return true;
  }

 private:
  bool is_unit_reciprocal(uint32_t index) const {
    const Instruction& instruction = code_.at(index);
    return instruction.form != nullptr && instruction.opcode == "rcp" && instruction.type() == Type::F32 &&
           instruction.has("approx") && instruction.has("ftz");
  }

  bool changes_only_sign(uint32_t index) const {
    if (index == kNone || code_.constants.result(index)) return false;
    const Instruction& instruction = code_.at(index);
    return (instruction.opcode == "neg" || instruction.opcode == "abs") && instruction.form != nullptr &&
           instruction.type() == Type::F32 && !instruction.has("ftz");
  }

  // Real code has no long chain of moves, and a made-up one must not cost quadratic time.
  uint32_t maker_before_moves(Use use) const {
    constexpr int kMaxMoves = 8;
    uint32_t maker = code_.values.maker(use);
    for (int moves = 0; moves < kMaxMoves && maker != kNone && code_.at(maker).opcode == "mov"; ++moves) {
      maker = code_.values.maker({maker, 1});
    }
    return maker;
  }

  Operand saved(uint32_t reciprocal) {
    if (!made_.contains(reciprocal)) made_[reciprocal] = editor_.save({reciprocal, 1});
    return made_[reciprocal];
  }

  // The operand as integer instructions would compute it, if it comes from a chain of neg and abs.
  std::optional<Operand> bitwise_twin(Use use) {
    std::vector<uint32_t> chain;
    uint32_t maker = maker_before_moves(use);
    for (; changes_only_sign(maker) && !made_.contains(maker); maker = maker_before_moves({maker, 1})) {
      chain.push_back(maker);
    }
    std::optional<Operand> twin;
    if (changes_only_sign(maker)) twin = made_[maker];
    for (; !chain.empty(); chain.pop_back()) {
      const uint32_t link = chain.back();
      const bool negates = code_.at(link).opcode == "neg";
      const Operand mask = integer_literal(negates ? kF32.sign_bit() : kF32.sign_bit() - 1);
      twin = made_[link] = editor_.precede(link).glue(negates ? "xor.b32" : "and.b32", Type::B32,
                                                      {twin.value_or(code_.at({link, 1})), mask});
    }
    return twin;
  }

  const Analysis& code_;
  Editor& editor_;
  std::unordered_map<uint32_t, Operand> made_;  // by instruction: the glue that precedes it
};

}  // namespace

void simplify(const Analysis& code, Editor& editor) {
  constexpr std::array kRules{&Simplifier::fold_approximation, &Simplifier::multiply_by_reciprocal,
                              &Simplifier::cancel_reciprocals, &Simplifier::drop_multiplication_by_one,
                              &Simplifier::select_signed_bits};
  Simplifier simplifier(code, editor);
  for (const uint32_t index : code.values.live()) {
    if (code.at(index).form == nullptr || simplifier.fold_branch(index)) continue;
    if (!ptx::is_float(code.at(index).type())) continue;
    for (const auto rule : kRules) {
      if ((simplifier.*rule)(index)) break;
    }
  }
}

}  // namespace ptxemu::fuse
