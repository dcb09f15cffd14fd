#include "frontend/ptxas/division.h"

#include "numerics/format.h"

namespace ptxemu::fuse {

using numerics::kF32;
using ptx::Operand;
using ptx::Type;

bool is_approximate_division(const ptx::Instruction& instruction) {
  if (instruction.form == nullptr || instruction.type() != Type::F32) return false;
  if (instruction.opcode == "rcp") return instruction.has("approx") && !instruction.has("ftz");
  return instruction.opcode == "div" && (instruction.has("approx") || instruction.has("full"));
}

bool scales_tiny_divisor(const ptx::Instruction& division) { return !division.has("ftz"); }

bool scales_huge_divisor(const ptx::Instruction& division) {
  return division.has("full") || division.opcode == "rcp";
}

std::array<Operand, 2> expand_division(const ptx::Instruction& division, Replacement& out) {
  const auto literal = [](uint64_t bits) { return float_literal(Type::F32, bits); };
  Operand dividend = division.opcode == "rcp" ? literal(kF32.one()) : division.operands[1];
  Operand divisor = division.operands.back();

  if (scales_tiny_divisor(division) || scales_huge_divisor(division)) {
    const Operand magnitude = out.glue("abs.f32", Type::F32, {divisor});
    Operand scale = literal(kF32.one());
    const auto scale_if = [&](std::string_view comparison, uint64_t limit, uint64_t factor) {
      const Operand beyond = out.glue(comparison, Type::Pred, {magnitude, literal(limit)});
      scale = out.glue("selp.f32", Type::F32, {literal(factor), scale, beyond});
    };
    if (scales_tiny_divisor(division)) scale_if("setp.lt.f32", kF32.min_normal(), kTinyDivisorScale);
    if (scales_huge_divisor(division)) scale_if("setp.gt.f32", kHugeDivisor, kHugeDivisorScale);
    const std::string_view multiply = division.has("ftz") ? "mul.rn.ftz.f32" : "mul.rn.f32";
    dividend = out.glue(multiply, Type::F32, {dividend, scale});
    divisor = out.glue(multiply, Type::F32, {divisor, scale});
  }
  return {dividend, out.glue("rcp.approx.ftz.f32", Type::F32, {divisor})};
}

}  // namespace ptxemu::fuse
