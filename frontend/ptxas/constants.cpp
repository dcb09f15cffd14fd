#include "frontend/ptxas/constants.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "frontend/ptxas/division.h"
#include "numerics/arithmetic.h"
#include "numerics/compare.h"
#include "numerics/convert.h"
#include "numerics/float_environment.h"

namespace ptxemu::fuse {
namespace {

using numerics::Format;
using numerics::kF32;
using numerics::kF64;
using numerics::Mode;
using ptx::Instruction;
using ptx::Operand;
using ptx::Type;

Mode mode_of(const Instruction& instruction) {
  Mode mode{.subnormals = instruction.has("ftz") ? numerics::Subnormals::Flush : numerics::Subnormals::Keep};
  switch (instruction.rounding) {
    case ptx::Rounding::Rz:
    case ptx::Rounding::Rzi: mode.rounding = numerics::Rounding::TowardZero; break;
    case ptx::Rounding::Rm:
    case ptx::Rounding::Rmi: mode.rounding = numerics::Rounding::Down; break;
    case ptx::Rounding::Rp:
    case ptx::Rounding::Rpi: mode.rounding = numerics::Rounding::Up; break;
    default: break;
  }
  return mode;
}

// ptxas does not model the special-function unit: it rounds the true value. It leaves tanh alone.
std::optional<uint64_t> fold_approximation(const Instruction& instruction, uint64_t a) {
  const Mode mode = mode_of(instruction);
  const numerics::DefaultFloatEnvironment float_environment;
  // Volatile keeps the arithmetic inside the environment's lifetime.
  const volatile double x = numerics::to_double(kF32, flush(kF32, a, mode.subnormals));
  volatile double y = NAN;
  if (instruction.opcode == "rcp") y = 1 / x;
  if (instruction.opcode == "sqrt") y = std::sqrt(x);
  if (instruction.opcode == "rsqrt") y = 1 / std::sqrt(x);
  if (instruction.opcode == "ex2") y = std::exp2(x);
  if (instruction.opcode == "lg2") y = std::log2(x);
  if (instruction.opcode == "sin") y = std::sin(x);
  if (instruction.opcode == "cos") y = std::cos(x);
  return numerics::convert(kF32, kF64, std::bit_cast<uint64_t>(double{y}), mode);
}

std::optional<uint64_t> fold_conversion(const Instruction& instruction, Format to, uint64_t a) {
  const Type source = instruction.types.back();
  const Mode mode = mode_of(instruction);
  if (!ptx::is_float(source)) {
    const numerics::IntegerFormat from{static_cast<int>(ptx::bits_of(source)), ptx::is_signed(source)};
    return numerics::from_integer(to, from, from.wrap(a), mode.rounding);
  }
  const std::optional<Format> from = format_of(source);
  if (!from) return {};
  a = flush(*from, a, mode.subnormals);
  if (*from != to) return numerics::convert(to, *from, a, mode);
  return instruction.rounding == ptx::Rounding::None ? a : numerics::round_to_integral(to, a, mode);
}

std::optional<uint64_t> fold_unary(const Instruction& instruction, Format format, uint64_t a) {
  if (instruction.opcode == "neg") return numerics::neg(format, a, mode_of(instruction).subnormals);
  if (instruction.opcode == "abs") return numerics::abs(format, a, mode_of(instruction).subnormals);
  if (instruction.opcode == "cvt") return fold_conversion(instruction, format, a);
  if (instruction.has("approx") && format == kF32) return fold_approximation(instruction, a);
  return {};
}

std::optional<uint64_t> fold_comparison(const Instruction& instruction, Format format, uint64_t a,
                                        uint64_t b) {
  using numerics::Order;
  const Order order = numerics::compare(format, a, b, mode_of(instruction).subnormals);
  if (order == Order::Unordered) return {};
  switch (instruction.comparison) {
    case ptx::Comparison::Eq:
    case ptx::Comparison::Equ: return order == Order::Equal;
    case ptx::Comparison::Ne:
    case ptx::Comparison::Neu: return order != Order::Equal;
    case ptx::Comparison::Lt:
    case ptx::Comparison::Ltu: return order == Order::Less;
    case ptx::Comparison::Le:
    case ptx::Comparison::Leu: return order != Order::Greater;
    case ptx::Comparison::Gt:
    case ptx::Comparison::Gtu: return order == Order::Greater;
    case ptx::Comparison::Ge:
    case ptx::Comparison::Geu: return order != Order::Less;
    default: return {};
  }
}

std::optional<uint64_t> fold_binary(const Instruction& instruction, Format format, uint64_t a, uint64_t b) {
  const Mode mode = mode_of(instruction);
  if (instruction.opcode == "add") return numerics::add(format, a, b, mode);
  if (instruction.opcode == "sub") return numerics::sub(format, a, b, mode);
  if (instruction.opcode == "mul") return numerics::mul(format, a, b, mode);
  if (instruction.opcode == "min") return numerics::min(format, a, b, {mode.subnormals});
  if (instruction.opcode == "max") return numerics::max(format, a, b, {mode.subnormals});
  if (instruction.opcode == "setp") return fold_comparison(instruction, format, a, b);
  if (!is_approximate_division(instruction)) return {};
  const ConstantDivisor divisor = divide_by_constant(instruction, b);
  return numerics::mul(kF32, numerics::mul(kF32, a, divisor.scale, mode), divisor.reciprocal, mode);
}

bool has_only_foldable_flags(const Instruction& instruction) {
  return std::ranges::all_of(instruction.flags, [](std::string_view flag) {
    return flag == "ftz" || flag == "sat" || flag == "approx" || flag == "full";
  });
}

}  // namespace

std::optional<Format> format_of(Type type) {
  switch (type) {
    case Type::F16: return numerics::kF16;
    case Type::Bf16: return numerics::kBf16;
    case Type::F32: return kF32;
    case Type::F64: return kF64;
    default: return {};
  }
}

ConstantDivisor divide_by_constant(const Instruction& division, uint64_t divisor) {
  uint64_t scale = kF32.one();
  if (scales_tiny_divisor(division) && kF32.magnitude(divisor) < kF32.min_normal()) scale = kTinyDivisorScale;
  if (scales_huge_divisor(division) && kF32.magnitude(divisor) > kHugeDivisor) scale = kHugeDivisorScale;
  const uint64_t scaled = numerics::mul(kF32, divisor, scale);
  return {scale, numerics::rcp(kF32, scaled, {.subnormals = numerics::Subnormals::Flush})};
}

Constants::Constants(const ptx::Function& function, const Values& values)
    : function_(function),
      values_(values),
      results_(function.body.size()),
      in_constant_bank_(function.body.size()) {
  for (const uint32_t index : values.live()) {
    if (function.body[index].form == nullptr || values.uses(index).empty()) continue;
    results_[index] = fold(index);
    in_constant_bank_[index] = reads_constant_bank(index);
  }
}

std::optional<uint64_t> Constants::operand(Use use) const {
  const Operand& source = function_.body[use.instruction].operands[use.operand];
  switch (source.kind) {
    case Operand::Kind::Integer:
      return ptx::is_float(source.type) ? std::nullopt : std::optional(source.value);
    case Operand::Kind::Float32:
      return source.type == Type::F64 ? numerics::convert(kF64, kF32, source.value) : source.value;
    case Operand::Kind::Float64:
      return source.type == Type::F32 ? numerics::convert(kF32, kF64, source.value) : source.value;
    case Operand::Kind::Register: {
      const uint32_t maker = values_.maker(use);
      return maker == kNone || source.negated ? std::nullopt : results_[maker];
    }
    default: return {};
  }
}

bool Constants::needs_no_register(Use use) const {
  const uint32_t maker = values_.maker(use);
  return operand(use) || (maker != kNone && in_constant_bank_[maker]);
}

std::optional<uint64_t> Constants::fold(uint32_t index) const {
  const Instruction& instruction = function_.body[index];
  const size_t sources = instruction.operands.size() - 1;
  if (instruction.opcode == "selp") {
    const std::optional<uint64_t> condition = operand({index, 3});
    return condition ? operand({index, *condition != 0 ? 1U : 2U}) : std::nullopt;
  }
  if (sources == 0 || sources > 2 || (instruction.types.size() > 1 && instruction.opcode != "cvt")) return {};
  const std::optional<uint64_t> a = operand({index, 1});
  const std::optional<uint64_t> b = operand({index, static_cast<uint32_t>(sources)});
  if (instruction.opcode == "mov") {
    if (a && instruction.type() == Type::Pred) return *a != 0;
    const unsigned bits = std::min(ptx::bits_of(instruction.type()), 64U);
    return a ? std::optional(*a & UINT64_MAX >> (64 - bits)) : fold_packing(index);
  }

  const std::optional<Format> format = format_of(instruction.type());
  if (!a || !b || !format || !has_only_foldable_flags(instruction)) return {};
  // ptxas does no arithmetic on halves.
  if (format->width() == 16 && instruction.opcode != "cvt" && instruction.opcode != "neg") return {};
  const std::optional<uint64_t> result =
      sources == 1 ? fold_unary(instruction, *format, *a) : fold_binary(instruction, *format, *a, *b);
  if (!result || format->is_nan(*result)) return {};
  return instruction.has("sat") ? numerics::clamp(*format, *result, numerics::Clamp::Unit) : result;
}

// mov.b32 d, {a, b}, which is how a half2 constant is made.
std::optional<uint64_t> Constants::fold_packing(uint32_t index) const {
  const Instruction& instruction = function_.body[index];
  const std::vector<uint32_t> makers = values_.makers(index);
  if (makers.size() != 2 || instruction.operands[1].elements.size() != 2) return {};
  const unsigned bits = ptx::bits_of(instruction.type());
  if (bits > 64 || makers[0] == kNone || makers[1] == kNone) return {};
  if (!results_[makers[0]] || !results_[makers[1]]) return {};
  return *results_[makers[0]] | *results_[makers[1]] << bits / 2;
}

bool Constants::reads_constant_bank(uint32_t index) const {
  const Instruction& instruction = function_.body[index];
  if (instruction.opcode == "mov" || instruction.opcode == "neg" || instruction.opcode == "abs") {
    const bool is_modifier = instruction.opcode != "abs" || ptx::element_of(instruction.type()) != Type::Bf16;
    return is_modifier && needs_no_register({index, 1});
  }
  if (instruction.opcode != "ld" || instruction.operands[1].elements.empty()) return false;
  const Operand& base = instruction.operands[1].elements.front();
  if (instruction.space == ptx::Space::Const) return base.kind != Operand::Kind::Register;
  return function_.is_kernel && std::ranges::any_of(function_.parameters, [&](const Operand& parameter) {
           return parameter.kind == base.kind && parameter.index == base.index;
         });
}

}  // namespace ptxemu::fuse
