#include <algorithm>
#include <array>
#include <string>
#include <unordered_map>

#include "frontend/ptxas/choice.h"
#include "frontend/ptxas/division.h"
#include "frontend/ptxas/passes.h"

namespace ptxemu::fuse {
namespace {

using ptx::Instruction;
using ptx::Operand;
using ptx::Type;

// "fma" and add.ftz.f32 give "fma.rn.ftz.f32".
std::string rounded_like(std::string opcode, const Instruction& model) {
  opcode += ".rn";
  for (const std::string_view flag : model.flags) opcode.append(".").append(flag);
  return opcode.append(".").append(ptx::name_of(model.type()));
}

class Contraction {
 public:
  Contraction(const Analysis& code, Editor& editor)
      : code_(code), editor_(editor), absorbed_(code.function.body.size(), kNone) {}

  void run() {
    const std::vector<Product> products = find_products(code_);
    for (const Fusion& fusion : choose_fusions(products)) fuse(fusion.product->instruction, fusion.term);
    for (const Product& product : products) {
      if (is_scaled(product)) scale(product.instruction, product.other_uses.front());
    }
    for (const Product& product : products) {
      if (factors_.contains(product.instruction)) remove_what_is_unread(product);
    }
  }

 private:
  struct Factors {
    std::array<Operand, 2> operands;
    std::array<bool, 2> settled{};  // no later write can change it
  };

  // The factors of a product, in a form that a later instruction can read.
  std::array<Operand, 2> factors_at(uint32_t product, uint32_t reader) {
    const Instruction& instruction = code_.at(product);
    const auto [entry, is_new] = factors_.try_emplace(product);
    auto& [operands, settled] = entry->second;
    if (is_new && instruction.opcode == "mul") operands = {instruction.operands[1], instruction.operands[2]};
    if (is_new && instruction.opcode != "mul") {
      operands = expand_division(instruction, editor_.precede(product));
      settled = {scales_tiny_divisor(instruction) || scales_huge_divisor(instruction), true};
    }
    for (const uint32_t side : {0U, 1U}) {
      if (settled[side] || code_.values.still_holds({product, side + 1}, reader)) continue;
      operands[side] = editor_.save({product, side + 1});
      settled[side] = true;
    }
    return operands;
  }

  // Whether the sum is a - 2a or 2a - a. ptxas drops the product from these, even for an infinite a.
  bool cancels(uint32_t product, Term term, Use addend, bool addend_negated) const {
    const Instruction& instruction = code_.at(product);
    const std::optional<numerics::Format> format = format_of(instruction.type());
    if (instruction.opcode != "mul" || !format) return false;
    const uint64_t two = power_of_two(*format, 1) | format->sign(term.negated == addend_negated);
    return std::ranges::any_of(std::array{1U, 2U}, [&](uint32_t side) {
      return code_.constants.operand({product, side}) == two &&
             code_.values.same({product, 3 - side}, addend);
    });
  }

  void fuse(uint32_t product, Term term) {
    const uint32_t index = term.use.instruction;
    const Instruction& sum = code_.at(index);
    const Use addend{index, 3 - term.use.operand};
    const bool addend_negated = addend.operand == 2 && sum.opcode == "sub";
    const auto [a, b] = factors_at(product, index);
    absorbed_[index] = term.use.operand;

    if (cancels(product, term, addend, addend_negated)) {
      Replacement& out = editor_.replace(index);
      const uint64_t minus_zero = format_of(sum.type())->sign_bit();
      const Operand zero = ptx::bits_of(sum.type()) == 16
                               ? out.glue("mov.b16", Type::B16, {integer_literal(minus_zero)})
                               : float_literal(sum.type(), minus_zero);
      out.finish(rounded_like("add", sum), {negated(code_.at(addend), !addend_negated), zero}, product);
      return;
    }
    // A literal takes the sign for free.
    const bool negate_b = b.kind != Operand::Kind::Register;
    editor_.replace(index).finish(
        rounded_like("fma", sum),
        {negated(a, term.negated && !negate_b), negated(b, term.negated && negate_b),
         negated(code_.at(addend), addend_negated)},
        product);
  }

  // The device's multiplier can scale its result, once, before it rounds.
  bool is_scaled(const Product& product) const {
    if (!product.terms.empty() || product.other_uses.size() != 1 || product.is_negated_somewhere)
      return false;
    const Use use = product.other_uses.front();
    const Instruction& inner = code_.at(product.instruction);
    return inner.type() == Type::F32 && scale_exponent(code_, use) &&
           absorbed_[product.instruction] == kNone && !factors_.contains(use.instruction) &&
           (!inner.has("ftz") || code_.at(use.instruction).has("ftz"));
  }

  // PTX has no such instruction. But scaling the smaller factor up, or the larger one down, is exact unless
  // the result is out of range anyway.
  void scale(uint32_t product, Use use) {
    const auto [a, b] = factors_at(product, use.instruction);
    const int exponent = *scale_exponent(code_, use);
    const Instruction& outer = code_.at(use.instruction);
    absorbed_[use.instruction] = use.operand;

    Replacement& out = editor_.replace(use.instruction);
    Operand larger = out.glue("max.NaN.xorsign.abs.f32", Type::F32, {a, b});
    Operand smaller = out.glue("min.NaN.xorsign.abs.f32", Type::F32, {a, b});
    smaller = out.glue("abs.f32", Type::F32, {smaller});
    Operand& scaled = exponent > 0 ? smaller : larger;
    scaled = out.glue(outer.has("ftz") ? "mul.rn.ftz.f32" : "mul.rn.f32", Type::F32,
                      {scaled, float_literal(Type::F32, power_of_two(numerics::kF32, exponent))});
    out.finish(rounded_like("mul", outer), {larger, smaller}, product);
  }

  void remove_what_is_unread(const Product& product) {
    const auto is_unread = [&](uint32_t index) {
      return !code_.values.has_dead_use(index) && std::ranges::all_of(code_.values.uses(index), [&](Use use) {
        return use.operand != kNone && absorbed_[use.instruction] == use.operand;
      });
    };
    for (size_t left = product.copies.size(); left > 0; --left) {
      const uint32_t copy = product.copies[left - 1];
      if (!is_unread(copy)) continue;
      absorbed_[copy] = as_copy(code_, copy)->operand;
      editor_.replace(copy);
    }
    if (is_unread(product.instruction)) editor_.replace(product.instruction);
  }

  const Analysis& code_;
  Editor& editor_;
  std::vector<uint32_t> absorbed_;                 // by instruction: the operand that it no longer reads
  std::unordered_map<uint32_t, Factors> factors_;  // of the products that something has absorbed
};

}  // namespace

void contract(const Analysis& code, Editor& editor) { Contraction(code, editor).run(); }

}  // namespace ptxemu::fuse
