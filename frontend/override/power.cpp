#include "frontend/override/power.h"

#include <algorithm>
#include <bit>

namespace ptxemu {
namespace {

using ptx::Operand;

bool writes_to(const ptx::Instruction& instruction, const Operand& value) {
  return std::ranges::any_of(instruction.operands, [&](const Operand& operand) {
    return operand.access != ptx::Access::Read && operand.kind == Operand::Kind::Register &&
           operand.index == value.index;
  });
}

// The f32 instruction before `reader` that last wrote one of its operands.
std::optional<uint32_t> f32_writer(const ptx::Function& function, uint32_t reader, size_t operand) {
  const Operand& value = function.body[reader].operands[operand];
  for (uint32_t index = reader; value.kind == Operand::Kind::Register && index-- > 0;) {
    const ptx::Instruction& writer = function.body[index];
    if (!writes_to(writer, value)) continue;
    return writer.form != nullptr && !writer.guard && writer.type() == ptx::Type::F32 ? std::optional(index)
                                                                                      : std::nullopt;
  }
  return std::nullopt;
}

bool is_only_writer(const ptx::Function& function, uint32_t index) {
  const Operand& result = function.body[index].operands.front();
  return std::ranges::count_if(function.body, [&](const auto& each) { return writes_to(each, result); }) == 1;
}

}  // namespace

std::optional<FastPower> fast_power_at(const ptx::Function& function, const ptx::Instruction& instruction) {
  if (instruction.form == nullptr || !instruction.is_one_of({"ex2"}) || instruction.type() != ptx::Type::F32)
    return std::nullopt;
  const auto last = static_cast<uint32_t>(&instruction - function.body.data());
  const std::optional<uint32_t> product = f32_writer(function, last, 1);
  if (!product || !function.body[*product].is_one_of({"mul", "add"})) return std::nullopt;
  const bool squares = function.body[*product].is_one_of({"add"});
  for (const uint32_t side : {1, 2}) {
    const std::optional<uint32_t> logarithm = f32_writer(function, *product, side);
    if (!logarithm || !function.body[*logarithm].is_one_of({"lg2"}) ||
        (squares && f32_writer(function, *product, 3 - side) != logarithm))
      continue;
    if (!is_only_writer(function, *product) || !is_only_writer(function, *logarithm)) break;
    return FastPower{
        last, {*logarithm, 1}, squares ? std::nullopt : std::optional<fuse::Use>({*product, 3 - side})};
  }
  return std::nullopt;
}

void mend_power(const ptx::Function& function, const FastPower& power, fuse::Editor& editor) {
  const auto number = [](float value) {
    return fuse::float_literal(ptx::Type::F32, std::bit_cast<uint32_t>(value));
  };
  const Operand base = editor.save(power.base);
  const Operand exponent = power.exponent ? editor.save(*power.exponent) : number(2);
  const std::string type = function.body[power.last].has("ftz") ? ".ftz.f32" : ".f32";
  fuse::Replacement& code = editor.replace(power.last);
  const auto compute = [&](const std::string& mnemonic, std::vector<Operand> sources) {
    return code.glue(mnemonic, mnemonic.starts_with("setp") ? ptx::Type::Pred : ptx::Type::F32,
                     std::move(sources));
  };
  const Operand x = compute("mov.f32", {base});
  const Operand y = compute("mov.f32", {exponent});
  const Operand whole = compute("setp.eq.f32", {compute("cvt.rzi.f32.f32", {y}), y});
  const Operand size = compute("selp.f32", {compute("abs.f32", {x}), x, whole});
  const Operand result =
      compute("ex2.approx" + type, {compute("mul.rn" + type, {compute("lg2.approx" + type, {size}), y})});

  const Operand half = compute("mul.rn.f32", {y, number(0.5)});
  const Operand odd = compute("setp.ne.and.f32", {compute("cvt.rzi.f32.f32", {half}), half, whole});
  const Operand with_sign = compute("selp.f32", {compute("copysign.f32", {x, result}), result, odd});
  const Operand is_one = compute("setp.eq.or.f32", {y, number(0), compute("setp.eq.f32", {size, number(1)})});
  code.finish("selp.f32", {compute("selp.f32", {compute("copysign.f32", {x, number(1)}), number(1), odd}),
                           with_sign, is_one});
}

}  // namespace ptxemu
