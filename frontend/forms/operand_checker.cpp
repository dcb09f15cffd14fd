#include "frontend/forms/operand_checker.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>

#include "frontend/forms/counts.h"
#include "frontend/special_registers.h"
#include "frontend/text.h"
#include "support/text.h"

namespace ptxemu::ptx {
namespace {

using Kind = Operand::Kind;

Type widen(Type type) {
  switch (type) {
    case Type::U16: return Type::U32;
    case Type::S16: return Type::S32;
    case Type::U32: return Type::U64;
    default: return Type::S64;
  }
}

// PTX ISA, "Video Instructions".
bool is_valid_selector(Selector selector, std::string_view name) {
  const bool halves = name.front() == 'h';
  const std::string_view digits = name.substr(1);
  const char highest = *std::ranges::max_element(digits);
  const bool descending = std::ranges::adjacent_find(digits, std::less_equal{}) == digits.end();
  switch (selector) {
    case Selector::None: return false;
    case Selector::Part: return digits.size() == 1 && highest <= (halves ? '1' : '3');
    case Selector::Halves: return halves && digits.size() == 2 && highest <= '3';
    case Selector::HalfMask: return halves && descending && highest <= '1';
    case Selector::Bytes: return !halves && digits.size() == 4 && highest <= '7';
    case Selector::ByteMask: return !halves && descending && highest <= '3';
  }
  return false;
}

// Each check gives false, and leaves the reason, if the operand does not fit.
class Checker {
 public:
  Checker(const Module& module, const Function& function, const Instruction& instruction)
      : module_(module), function_(function), instruction_(instruction) {}

  std::optional<Mismatch> check_list(std::span<const OperandRule> rules, std::span<Operand> operands) {
    size_t fewest = 0;
    size_t most = 0;
    for (const OperandRule& rule : rules) {
      if (!is_present(rule)) continue;
      ++most;
      if (!rule.optional) ++fewest;
    }
    if (operands.size() < fewest || operands.size() > most) {
      const std::string count = describe_range(fewest, most, "operand");
      return Mismatch{std::nullopt, fmt::format("takes {}, not {}", count, operands.size())};
    }

    size_t spare = operands.size() - fewest;
    size_t next = 0;
    for (const OperandRule& rule : rules) {
      if (!is_present(rule) || (rule.optional && spare == 0)) continue;
      if (rule.optional) --spare;
      if (!check(rule, operands[next])) {
        return Mismatch{next, std::move(reason_), 2 * next + (wrong_shape_ ? 1 : 2)};
      }
      ++next;
    }
    return std::nullopt;
  }

 private:
  static std::string describe_range(size_t fewest, size_t most, std::string_view noun) {
    if (fewest == most) return count_of(most, noun);
    return fmt::format("{} {} {} {}s", fewest, fewest + 1 == most ? "or" : "to", most, noun);
  }

  bool fail(std::string reason) {
    reason_ = std::move(reason);
    return false;
  }

  bool fail_shape(std::string reason) {
    wrong_shape_ = true;
    return fail(std::move(reason));
  }

  bool is_present(const OperandRule& rule) const {
    return rule.present_with.empty() || std::ranges::any_of(rule.present_with, [&](std::string_view flag) {
             return instruction_.has(flag);
           });
  }

  Type address_type(const Operand& operand) const {
    if (operand.kind != Kind::Register) return Type::U64;
    return bits_of(function_.registers[operand.index].type) == 32 ? Type::U32 : Type::U64;
  }

  Type type_for(const OperandRule& rule, const Operand& operand) const {
    switch (rule.typing) {
      case OperandRule::Typing::Listed: return instruction_.types[rule.type_index];
      case OperandRule::Typing::Fixed: return rule.type;
      case OperandRule::Typing::Wide: return widen(instruction_.type());
      case OperandRule::Typing::Address: return address_type(operand);
    }
    return Type::None;
  }

  // How many components a register has that is named as a whole.
  size_t components_of(const Operand& operand) const {
    if (operand.component >= 0) return 1;
    if (operand.kind == Kind::Register) return function_.registers[operand.index].vector;
    return operand.kind == Kind::Special ? special_register_named(operand.name)->vector : 1;
  }

  bool check(const OperandRule& rule, Operand& operand) {
    switch (rule.shape) {
      case OperandRule::Shape::Value: return check_paired(rule, operand);
      case OperandRule::Shape::Address: return check_address(rule, operand);
      case OperandRule::Shape::Label: return operand.kind == Kind::Label || fail_shape("must be a label");
      case OperandRule::Shape::Targets:
        return (operand.kind == Kind::TargetList &&
                function_.target_lists[operand.index].targets.front().kind == Kind::Label) ||
               fail_shape("must name a .branchtargets list");
    }
    return false;
  }

  bool check_address(const OperandRule& rule, Operand& address) {
    if (address.kind != Kind::Address) return fail_shape("must be an address in brackets");
    Operand& base = address.elements.front();
    base.type = Type::U64;
    if (base.kind == Kind::Register) {
      base.type = function_.registers[base.index].type;
      const unsigned bits = bits_of(base.type);
      if (is_float(base.type) || bits < 8 || bits > 64 || components_of(base) != 1 || !base.name.empty()) {
        return fail(fmt::format("cannot take an address from a .{} register", name_of(base.type)));
      }
    } else if (base.kind != Kind::Integer && variable_of(module_, function_, base) == nullptr) {
      return fail("must hold a register, a variable or a number");
    }
    address.type = base.type;
    if (address.elements.size() == 1 && rule.extras.empty()) return true;
    const auto mismatch = check_list(rule.extras, std::span(address.elements).subspan(1));
    if (!mismatch) return true;
    return fail(mismatch->operand ? "has a part that " + mismatch->reason : "has the wrong number of parts");
  }

  bool check_paired(const OperandRule& rule, Operand& operand) {
    if (operand.kind != Kind::Pair) {
      if (rule.pairing == OperandRule::Pairing::Always) return fail_shape("must be a pair, as in d|p");
      return check_value(rule, operand);
    }
    if (rule.pairing == OperandRule::Pairing::Never) return fail_shape("cannot be a pair");
    if (!check_value(rule, operand.elements[0])) return false;
    operand.access = rule.access;
    operand.type = operand.elements[0].type;
    return check_scalar(rule, Type::Pred, operand.elements[1]);
  }

  bool check_value(const OperandRule& rule, Operand& operand) {
    const Type type = type_for(rule, operand);
    if (const size_t count = components_of(operand); count > 1) spell_out(operand, count);
    const bool braced = operand.kind == Kind::Vector;
    if (rule.count == Count::Scalar || (rule.count == Count::Vector && instruction_.vector == 1)) {
      if (braced && operand.elements.size() > 1) return fail_shape("cannot be a vector");
      if (braced) operand = Operand(operand.elements.front());
      return check_scalar(rule, type, operand);
    }

    const size_t written = braced ? operand.elements.size() : 1;
    const Elements expected = expected_elements(instruction_, rule, type, written);
    if (expected.most == 0) return fail("has no size that suits this shape and type");
    // Braces are all that tells an optional vector from the scalar after it.
    const bool may_be_bare = !rule.optional;
    if (written < expected.fewest || written > expected.most || (!braced && !may_be_bare)) {
      wrong_shape_ = !braced;
      return fail("must be a vector of " + describe_range(expected.fewest, expected.most, "element"));
    }
    if (!braced) return check_scalar(rule, expected.type, operand);
    operand.access = rule.access;
    operand.type = rule.count == Count::Parts ? type : expected.type;
    for (Operand& element : operand.elements) {
      const bool layer =
          rule.count == Count::Texel && &element == &operand.elements[0] && is_layered(instruction_);
      if (components_of(element) != 1) return fail("cannot hold a vector");
      if (element.kind == Kind::Sink && is_wide_store()) continue;
      if (!check_scalar(rule, layer ? Type::U32 : expected.type, element)) return false;
    }
    return true;
  }

  // PTX ISA, "st": a 256-bit store may leave out elements.
  bool is_wide_store() const {
    return instruction_.opcode == "st" && instruction_.vector * bits_of(instruction_.type()) == 256;
  }

  static void spell_out(Operand& operand, size_t components) {
    Operand vector{.kind = Kind::Vector};
    vector.elements.assign(components, operand);
    for (size_t i = 0; i < components; ++i) vector.elements[i].component = static_cast<int8_t>(i);
    operand = std::move(vector);
  }

  bool check_scalar(const OperandRule& rule, Type type, Operand& operand) {
    operand.access = rule.access;
    operand.type = type;
    if (rule.constant && operand.kind != Kind::Integer) return fail("must be an integer constant");
    if (operand.negated && (rule.access != Access::Read || (type != Type::Pred && !rule.may_be_negated))) {
      return fail("cannot be negated");
    }
    if (operand.kind == Kind::Register) return check_register(rule, operand);
    if (rule.access != Access::Read) {
      return (operand.kind == Kind::Sink && rule.access == Access::Write) || fail("must be a register");
    }
    switch (operand.kind) {
      case Kind::Integer: return true;
      case Kind::Float32:
      case Kind::Float64:
        return is_float(type) || type == (operand.kind == Kind::Float32 ? Type::B32 : Type::B64) ||
               fail(fmt::format("must be .{}, not a floating-point constant", name_of(type)));
      case Kind::Special:
        return (type == Type::Pred) == (special_register_named(operand.name)->type == Type::Pred) ||
               fail(fmt::format("must be .{}, which %{} is not", name_of(type), operand.name));
      case Kind::Variable:
      case Kind::ModuleVariable:
      case Kind::Function:
        return (!is_float(type) && bits_of(type) >= 16) ||
               fail(fmt::format("must be .{}, not an address", name_of(type)));
      default: return fail_shape("must be a register or a constant");
    }
  }

  // PTX ISA, "Operand Size Exceeding Instruction-Type Size".
  bool check_register(const OperandRule& rule, const Operand& operand) {
    const Register& reg = function_.registers[operand.index];
    const unsigned have = bits_of(reg.type);
    const unsigned want = bits_of(operand.type);
    if (have < want || (have > want && !rule.may_be_wider)) {
      return fail(fmt::format("must be .{}, but {} is .{}", name_of(operand.type), excerpt(reg.name),
                              name_of(reg.type)));
    }
    return operand.name.empty() || is_valid_selector(rule.selector, operand.name) ||
           fail(fmt::format("cannot have the selector .{}", operand.name));
  }

  const Module& module_;
  const Function& function_;
  const Instruction& instruction_;
  std::string reason_;
  bool wrong_shape_ = false;
};

}  // namespace

std::optional<Mismatch> check_operands(const Module& module, const Function& function, const Row& row,
                                       Instruction& instruction) {
  return Checker(module, function, instruction).check_list(row.operands, instruction.operands);
}

}  // namespace ptxemu::ptx
