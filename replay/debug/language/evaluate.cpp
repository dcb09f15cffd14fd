#include "replay/debug/language/evaluate.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "emulator/common/address_map.h"
#include "emulator/common/float_format.h"
#include "emulator/common/scalar_parser.h"
#include "numerics/convert.h"
#include "support/command_error.h"

namespace ptxemu::debug {
namespace {

using Kind = Type::Kind;

TypedValue truth(bool value) { return value_of(number_type(ptx::Type::Pred), value ? 1 : 0); }
TypedValue integer(int64_t value) { return value_of(number_type(ptx::Type::S64), value); }
TypedValue real(double value, bool is_double) {
  return is_double
             ? value_of(number_type(ptx::Type::F64), std::bit_cast<uint64_t>(value))
             : value_of(number_type(ptx::Type::F32), std::bit_cast<uint32_t>(static_cast<float>(value)));
}

TypedValue literal(std::string_view text) {
  const bool is_hexadecimal = text.starts_with("0x");
  const bool is_real = !is_hexadecimal && text.find_first_of(".eEfF") != std::string_view::npos;
  const bool is_float = is_real && (text.ends_with('f') || text.ends_with('F'));
  const ptx::Type type = is_float         ? ptx::Type::F32
                         : is_real        ? ptx::Type::F64
                         : is_hexadecimal ? ptx::Type::U64
                                          : ptx::Type::S64;
  auto bytes = parse_scalar(type, text.substr(0, text.find_last_not_of(is_real ? "fF" : "uUlL") + 1), true);
  if (!bytes) throw CommandError("'{}' is not a number.", text);
  return {number_type(type), {}, *std::move(bytes)};
}

template <class T>
std::optional<bool> compare(std::string_view sign, const T& a, const T& b) {
  if (sign == "==" || sign == "!=") return (a == b) == (sign == "==");
  if (sign == "<" || sign == ">") return sign == "<" ? a < b : a > b;
  if (sign == "<=" || sign == ">=") return sign == "<=" ? a <= b : a >= b;
  return std::nullopt;
}

class Evaluator {
 public:
  explicit Evaluator(const Scope& scope) : scope_(scope) {}

  TypedValue value(const Expression& expression) {
    TypedValue datum = visit(expression);
    if (datum.type->kind == Kind::Reference) return {datum.type->target(), scope_.bits_of(datum)};
    return datum;
  }

  bool is_true(const Expression& expression) {
    const TypedValue datum = value(expression);
    return datum.type->is_float() ? as_real(datum) != 0 : as_integer(datum) != 0;
  }

  int64_t as_integer(const TypedValue& datum) const {
    const Type& type = *datum.type;
    if (type.kind == Kind::Array && datum.address) return *datum.address;
    if (!type.is_scalar() || type.is_float()) throw CommandError("Expected an integer, not a {}.", type.name);
    return numerics::IntegerFormat{static_cast<int>(type.bytes * 8), ptx::is_signed(type.number)}.wrap(
        scope_.bits_of(datum));
  }

 private:
  double as_real(const TypedValue& datum) const {
    if (!datum.type->is_float()) return static_cast<double>(as_integer(datum));
    const FloatLayout layout(datum.type->number);
    if (layout.count != 1) throw CommandError("A {} is more than one number.", datum.type->name);
    return numerics::to_double(layout.format, scope_.bits_of(datum));
  }

  TypedValue visit(const Expression& expression) {
    const std::vector<Expression>& operands = expression.operands;
    switch (expression.kind) {
      case Expression::Kind::Number: return literal(expression.text);
      case Expression::Kind::Name: return named(expression.text);
      case Expression::Kind::Unary: return unary(expression.text, operands[0]);
      case Expression::Kind::Binary: return binary(expression.text, operands[0], operands[1]);
      case Expression::Kind::Choice: return value(operands[is_true(operands[0]) ? 1 : 2]);
      case Expression::Kind::Index: return subscript(operands);
      case Expression::Kind::Member: return member(value(operands[0]), expression.text);
      case Expression::Kind::View: return view(value(operands[0]), expression.text);
      case Expression::Kind::Cast: return cast(value(operands[0]), type_spelled(expression.text));
      case Expression::Kind::Call: return call(expression.text, operands);
      case Expression::Kind::Coordinates: break;
    }
    if (operands.size() > 3) throw CommandError("Coordinates have at most three parts.");
    std::array<uint32_t, 3> at{};
    for (size_t i = 0; i < operands.size(); ++i) at.at(i) = as_integer(value(operands[i]));
    return value_of({at[0], at[1], at[2]});
  }

  // No code declares tensor memory.
  TypedValue named(const std::string& name) const {
    const std::optional<uint64_t> cells = name == "tensor_memory" ? scope_.address_of(name) : std::nullopt;
    if (!cells) return scope_.look_up(name);
    return {array_of(number_type(ptx::Type::F32), kTensorMemoryBytes / kTensorCellBytes), cells};
  }

  TypedValue view(const TypedValue& array, const std::string& name) const {
    return value_of(pointer_to(number_type(*scalar_type_named(name))), as_integer(array));
  }

  TypedValue cast(const TypedValue& datum, TypeRef type) const {
    if (type->number == ptx::Type::F32 || type->number == ptx::Type::F64)
      return real(as_real(datum), type->number == ptx::Type::F64);
    if (type->is_float()) throw CommandError("Only pointers can be cast to {}.", type->name);
    if (type->number == ptx::Type::Pred) return truth(as_real(datum) != 0);
    if (!datum.type->is_float()) return value_of(std::move(type), as_integer(datum));
    const double number = as_real(datum);
    if (!(std::abs(number) < 0x1p63)) throw CommandError("{} is no integer's value.", number);
    return value_of(std::move(type), static_cast<int64_t>(number));
  }

  // One index counts from a pointer, as in C and in Triton.
  TypedValue subscript(const std::vector<Expression>& operands) {
    if (operands.size() == 2) return element(value(operands[0]), as_integer(value(operands[1])));
    const Expression& name = operands[0];
    const ScriptArray* array = name.kind == Expression::Kind::Name ? scope_.script_array(name.text) : nullptr;
    if (array == nullptr) throw CommandError("Only an array that a script passed takes several indices.");
    std::vector<int64_t> indices;
    for (size_t i = 1; i < operands.size(); ++i) indices.push_back(as_integer(value(operands[i])));
    return {number_type(array->element_type()), must(array->address_of(name.text, indices))};
  }

  TypedValue element(const TypedValue& array, int64_t index) const {
    const Type& type = *array.type;
    if (type.kind == Kind::Array) return part_of(array, type.element, index * type.element->bytes);
    const TypeRef target = type.kind == Kind::Pointer ? type.target() : nullptr;
    if (!target || target->bytes == 0)
      throw CommandError("The type of the elements is not known: name it, as in arg0:f32[5].");
    return {target, scope_.bits_of(array) + index * target->bytes};
  }

  TypedValue member(TypedValue whole, const std::string& name) const {
    if (whole.type->kind == Kind::Pointer) whole = element(whole, 0);
    if (auto found = find_member(whole, name, scope_)) return *std::move(found);
    throw CommandError("A {} has no member named {}.", whole.type->name, name);
  }

  TypedValue call(const std::string& name, const std::vector<Expression>& arguments) {
    if (arguments.size() != 1) throw CommandError("{} takes one argument.", name);
    const TypedValue argument = value(arguments.front());
    if (name == "sizeof") return integer(argument.type->bytes);
    if (name == "isnan") return truth(std::isnan(as_real(argument)));
    if (name == "isinf") return truth(std::isinf(as_real(argument)));
    if (name == "isfinite") return truth(std::isfinite(as_real(argument)));
    if (name == "abs") return as_real(argument) < 0 ? negated(argument) : argument;
    throw CommandError("The functions are abs, isfinite, isinf, isnan and sizeof, not {}.", name);
  }

  TypedValue negated(const TypedValue& datum) const {
    return datum.type->is_float() ? real(-as_real(datum), datum.type->number == ptx::Type::F64)
                                  : integer(0 - static_cast<uint64_t>(as_integer(datum)));
  }

  TypedValue unary(std::string_view sign, const Expression& operand) {
    if (sign == "!") return truth(!is_true(operand));
    TypedValue datum = value(operand);
    if (sign == "*") return element(operand.kind == Expression::Kind::Number ? view(datum, "s32") : datum, 0);
    if (sign == "-") return negated(datum);
    if (sign == "~") return integer(~as_integer(datum));
    if (sign == "+") return datum;
    if (!datum.address) throw CommandError("That value is not in memory.");
    return value_of(pointer_to(datum.type), *datum.address);
  }

  TypedValue logical(bool decisive, const Expression& left, const Expression& right) {
    try {
      if (is_true(left) == decisive) return truth(decisive);
    } catch (const CommandError&) {
      if (is_true(right) != decisive) throw;
    }
    return truth(is_true(right));
  }

  TypedValue binary(std::string_view sign, const Expression& left, const Expression& right) {
    if (sign == "&&" || sign == "||") return logical(sign == "||", left, right);
    const TypedValue a = value(left);
    const TypedValue b = value(right);
    if (sign == "@") {
      if (!a.address || as_integer(b) <= 0)
        throw CommandError("@ takes a value in memory, and a positive count.");
      return {array_of(a.type, as_integer(b)), a.address};
    }
    if (a.type == coordinates_type() && (sign == "==" || sign == "!=")) {
      const TypedValue other = b.type == a.type ? b : value_of({static_cast<uint32_t>(as_integer(b)), 0, 0});
      return truth(*compare(sign, a.bytes, other.bytes));
    }
    const bool points = a.type->kind == Kind::Pointer || a.type->kind == Kind::Array;
    if (points && b.type->kind == Kind::Number && (sign == "+" || sign == "-")) {
      const TypedValue moved = element(a, sign == "+" ? as_integer(b) : -as_integer(b));
      return value_of(pointer_to(moved.type), moved.address.value_or(0));
    }
    if (a.type->is_float() || b.type->is_float()) {
      return of_reals(sign, as_real(a), as_real(b),
                      a.type->number == ptx::Type::F64 || b.type->number == ptx::Type::F64);
    }
    const bool is_difference = points && sign == "-" && element(a, 0).type->bytes != 0;
    if (is_difference)
      return integer((as_integer(a) - as_integer(b)) / static_cast<int64_t>(element(a, 0).type->bytes));
    return of_integers(sign, as_integer(a), as_integer(b));
  }

  static TypedValue of_reals(std::string_view sign, double a, double b, bool is_double) {
    if (const auto holds = compare(sign, a, b)) return truth(*holds);
    switch (sign.front()) {
      case '+': return real(a + b, is_double);
      case '-': return real(a - b, is_double);
      case '*': return real(a * b, is_double);
      case '/': return real(a / b, is_double);
      default: throw CommandError("{} takes integers.", sign);
    }
  }

  static TypedValue of_integers(std::string_view sign, int64_t a, int64_t b) {
    if (const auto holds = compare(sign, a, b)) return truth(*holds);
    const auto x = static_cast<uint64_t>(a);
    const auto y = static_cast<uint64_t>(b);
    switch (sign.front()) {
      case '+': return integer(x + y);
      case '-': return integer(x - y);
      case '*': return integer(x * y);
      case '&': return integer(a & b);
      case '|': return integer(a | b);
      case '^': return integer(a ^ b);
      case '<': return integer(y < 64 ? x << y : 0);
      case '>': return integer(a >> std::min<uint64_t>(y, 63));
      default: break;
    }
    if (b == 0) throw CommandError("Division by zero.");
    if (b == -1) return integer(sign == "/" ? 0 - x : 0);
    return integer(sign == "/" ? a / b : a % b);
  }

  const Scope& scope_;
};

}  // namespace

TypedValue evaluate(const Expression& expression, const Scope& scope) {
  return Evaluator(scope).value(expression);
}
bool is_true(const Expression& expression, const Scope& scope) {
  return Evaluator(scope).is_true(expression);
}
uint64_t address_in(const TypedValue& datum, const Scope& scope) {
  return Evaluator(scope).as_integer(datum);
}

}  // namespace ptxemu::debug
