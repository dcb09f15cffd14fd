#include "frontend/ptxas/products.h"

#include <algorithm>
#include <utility>

#include "frontend/ptxas/division.h"
#include "frontend/ptxas/regions.h"

namespace ptxemu::fuse {
namespace {

using numerics::kF32;
using ptx::Instruction;
using ptx::Rounding;
using ptx::Type;

bool leaves_rounding_open(const Instruction& instruction) {
  return instruction.form != nullptr && instruction.types.size() == 1 && ptx::is_float(instruction.type()) &&
         instruction.rounding == Rounding::None;
}

// Whether the operand is -1, if it is 1 or -1.
std::optional<bool> unit_sign(const Analysis& code, Use use) {
  const Type type = code.at(use.instruction).type();
  const std::optional<numerics::Format> format = format_of(ptx::element_of(type));
  const std::optional<uint64_t> constant = code.constants.operand(use);
  if (!format || !constant) return {};
  for (const bool negative : {false, true}) {
    uint64_t unit = format->sign(negative) | format->one();
    if (ptx::element_of(type) != type) unit |= unit << format->width();
    if (*constant == unit) return negative;
  }
  return {};
}

bool has_constant_factor(const Analysis& code, uint32_t index) {
  const Instruction& product = code.at(index);
  if (product.opcode == "mul") {
    return code.constants.needs_no_register({index, 1}) || code.constants.needs_no_register({index, 2});
  }
  return !scales_tiny_divisor(product) && !scales_huge_divisor(product) &&
         code.constants.needs_no_register({index, 1});
}

// Follows one product's value through copies.
class Tracer {
 public:
  Tracer(const Analysis& code, const std::vector<uint32_t>& regions, uint32_t index)
      : code_(code),
        regions_(regions),
        multiply_(code.at(index)),
        roams_(has_constant_factor(code, index)),
        product_{.instruction = index} {}

  Product trace() && {
    std::vector<Path> paths{{.end = product_.instruction}};
    while (!paths.empty()) {
      const Path path = paths.back();
      paths.pop_back();
      for (const Use use : code_.values.uses(path.end)) {
        if (const std::optional<Path> longer = extend(path, use)) {
          product_.copies.push_back(longer->end);
          product_.is_negated_somewhere |= longer->negated;
          paths.push_back(*longer);
        } else if (absorbs(path, use)) {
          product_.terms.push_back({use, path.negated != is_subtracted(use)});
        } else {
          product_.other_uses.push_back(use);
        }
      }
    }
    return std::move(product_);
  }

 private:
  struct Path {
    uint32_t end = 0;  // the product or a copy
    bool negated = false;
    bool flushed = false;
    bool negated_since_flush = false;
    bool merges = false;  // `end` meets another value of its register
    bool forked = false;  // some value before `end` has several uses
  };

  bool is_subtracted(Use use) const { return use.operand == 2 && code_.at(use.instruction).opcode == "sub"; }

  // Moving a multiplication that has a constant factor keeps no more registers alive than before.
  bool reaches(Use use) const {
    return roams_ || regions_[use.instruction] == regions_[product_.instruction];
  }

  std::optional<Path> extend(Path path, Use use) {
    if (use.operand == kNone) return {};
    const std::optional<Copy> copy = as_copy(code_, use.instruction);
    if (!copy || copy->operand != use.operand) return {};
    const Type type = code_.at(use.instruction).type();
    if (type != multiply_.type() && code_.at(use.instruction).opcode != "mov") return {};

    path.forked |= code_.values.uses(path.end).size() > 1;
    path.end = use.instruction;
    path.merges = std::ranges::count(code_.values.uses(path.end), Use{}) != 0;
    path.negated ^= copy->negates;
    path.negated_since_flush ^= path.flushed && copy->negates;
    if (!copy->flushes) return path;
    if (!multiply_.has("ftz") || path.negated_since_flush) return {};
    product_.is_shielded |= !path.flushed && !path.forked && reaches(use);
    path.flushed = true;
    return path;
  }

  bool absorbs(const Path& path, Use use) const {
    if (use.operand == kNone) return false;
    const Instruction& sum = code_.at(use.instruction);
    if (!is_sum(sum) || sum.type() != multiply_.type() || sum.has("ftz") != multiply_.has("ftz"))
      return false;
    // ptxas does not look through a copy that flushes from an operand that is negated.
    if (path.flushed && path.negated_since_flush != is_subtracted(use)) return false;
    return reaches(use) || (product_.is_shielded && !path.merges);
  }

  const Analysis& code_;
  const std::vector<uint32_t>& regions_;
  const Instruction& multiply_;
  bool roams_;
  Product product_;
};

}  // namespace

std::optional<Copy> as_copy(const Analysis& code, uint32_t index) {
  const Instruction& instruction = code.at(index);
  const Type type = instruction.type();
  const bool flushes = instruction.has("ftz");
  if (instruction.form == nullptr || instruction.has("sat") || (flushes && type != Type::F32)) return {};
  if (instruction.operands.empty() || instruction.operands[0].kind != ptx::Operand::Kind::Register) return {};

  if (instruction.opcode == "mov") return Copy{};
  if (!ptx::is_float(type)) return {};
  if (instruction.opcode == "neg" && type != Type::Bf16x2) return Copy{.negates = true, .flushes = flushes};
  if (instruction.opcode == "cvt" && instruction.types.back() == type &&
      instruction.rounding == Rounding::None) {
    return Copy{.flushes = flushes};
  }
  if (instruction.opcode == "selp") {
    if (const std::optional<uint64_t> first = code.constants.operand({index, 3}))
      return Copy{*first ? 1U : 2U};
  }
  if (instruction.opcode == "mul") {
    for (const uint32_t operand : {1U, 2U}) {
      const std::optional<bool> negative = unit_sign(code, {index, 3 - operand});
      if (negative && (!*negative || instruction.rounding == Rounding::None)) {
        return Copy{operand, *negative, flushes};
      }
    }
  }
  return {};
}

bool is_product(const Analysis& code, uint32_t index) {
  const Instruction& instruction = code.at(index);
  if (!leaves_rounding_open(instruction) || code.constants.result(index)) return false;
  if (instruction.opcode == "mul") return !instruction.has("sat") && !as_copy(code, index);
  return is_approximate_division(instruction) &&
         !(has_constant_factor(code, index) && unit_sign(code, {index, 1}));
}

bool is_sum(const Instruction& instruction) {
  return (instruction.opcode == "add" || instruction.opcode == "sub") && leaves_rounding_open(instruction);
}

std::optional<int> scale_exponent(const Analysis& code, Use use) {
  if (use.operand == kNone) return {};
  const Instruction& instruction = code.at(use.instruction);
  if (instruction.opcode != "mul" || instruction.type() != Type::F32) return {};
  if (instruction.rounding != Rounding::None && instruction.rounding != Rounding::Rn) return {};
  const std::optional<uint64_t> factor = code.constants.operand({use.instruction, 3 - use.operand});
  for (const int exponent : {-3, -2, -1, 1, 2, 3}) {
    if (factor == power_of_two(kF32, exponent)) return exponent;
  }
  return {};
}

std::vector<Product> find_products(const Analysis& code) {
  const std::vector<uint32_t> regions = find_regions(code);
  std::vector<Product> products;
  for (const uint32_t index : code.values.live()) {
    if (is_product(code, index)) products.push_back(Tracer(code, regions, index).trace());
  }
  return products;
}

}  // namespace ptxemu::fuse
