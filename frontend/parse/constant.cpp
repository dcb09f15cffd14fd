#include "frontend/parse/constant.h"

#include <bit>
#include <compare>
#include <optional>
#include <utility>

namespace ptxemu::ptx {
namespace {

using ConstantKind = Constant::Kind;

constexpr int kMaxDepth = 200;
constexpr uint64_t kWarpSize = 32;

Constant from_bool(bool value) { return {ConstantKind::Signed, value ? 1U : 0U}; }
Constant from_double(double value) { return {ConstantKind::Float64, std::bit_cast<uint64_t>(value)}; }

// 0 for a token that is no binary operator.
int precedence_of(const Token& token) {
  static constexpr std::pair<std::string_view, int> kOperators[] = {
      {"*", 10}, {"/", 10}, {"%", 10}, {"+", 9},  {"-", 9}, {"<<", 8}, {">>", 8}, {"<", 7},  {">", 7},
      {"<=", 7}, {">=", 7}, {"==", 6}, {"!=", 6}, {"&", 5}, {"^", 4},  {"|", 3},  {"&&", 2}, {"||", 1}};
  if (token.kind != Token::Kind::Punctuation || token.text[0] == ',' || token.text[0] == ';') return 0;
  for (const auto& [text, precedence] : kOperators) {
    if (token.text == text) return precedence;
  }
  return 0;
}

std::optional<Constant> compare(std::string_view op, std::partial_ordering order) {
  if (op == "<") return from_bool(std::is_lt(order));
  if (op == ">") return from_bool(std::is_gt(order));
  if (op == "<=") return from_bool(std::is_lteq(order));
  if (op == ">=") return from_bool(std::is_gteq(order));
  if (op == "==") return from_bool(std::is_eq(order));
  if (op == "!=") return from_bool(std::is_neq(order));
  return std::nullopt;
}

Constant apply_to_floats(const Token& op, double a, double b) {
  if (const auto result = compare(op.text, a <=> b)) return *result;
  if (op.text == "+") return from_double(a + b);
  if (op.text == "-") return from_double(a - b);
  if (op.text == "*") return from_double(a * b);
  if (op.text == "/") return from_double(a / b);
  fail_on_name(op, "takes integers");
}

ConstantKind common_kind(Constant a, Constant b) {
  return a.kind == ConstantKind::Unsigned ? a.kind : b.kind;
}

Constant apply_to_integers(const Token& op, Constant left, Constant right) {
  const ConstantKind kind = common_kind(left, right);
  const uint64_t a = left.bits;
  const uint64_t b = right.bits;
  const auto signed_a = static_cast<int64_t>(a);
  const auto signed_b = static_cast<int64_t>(b);
  if (const auto result = compare(op.text, kind == ConstantKind::Signed ? signed_a <=> signed_b : a <=> b))
    return *result;
  if (op.text == "&&") return from_bool(a != 0 && b != 0);
  if (op.text == "||") return from_bool(a != 0 || b != 0);
  if (op.text == "<<") return {left.kind, a << (b % 64)};
  if (op.text == ">>") {
    return {left.kind,
            left.kind == ConstantKind::Signed ? static_cast<uint64_t>(signed_a >> (b % 64)) : a >> (b % 64)};
  }
  switch (op.text[0]) {
    case '+': return {kind, a + b};
    case '-': return {kind, a - b};
    case '*': return {kind, a * b};
    case '&': return {kind, a & b};
    case '^': return {kind, a ^ b};
    case '|': return {kind, a | b};
    default: break;
  }
  if (b == 0) fail(op, "division by zero");
  if (op.text == "%") return {ConstantKind::Unsigned, a % b};
  if (kind == ConstantKind::Unsigned) return {kind, a / b};
  // The lowest number divided by -1 would trap.
  return {kind, signed_b == -1 ? -a : static_cast<uint64_t>(signed_a / signed_b)};
}

class Evaluator {
 public:
  explicit Evaluator(Lexer& lexer) : lexer_(lexer) {}

  Constant conditional(int depth) {
    const Constant condition = binary(1, depth);
    if (!lexer_.at('?')) return condition;
    const Token op = lexer_.take();
    const Constant if_true = conditional(depth + 1);
    lexer_.expect(':');
    const Constant if_false = conditional(depth + 1);
    if (if_true.is_integer() != if_false.is_integer()) fail_on_name(op, "cannot mix integers and floats");
    Constant chosen = integer(op, condition) != 0 ? if_true : if_false;
    if (chosen.is_integer()) chosen.kind = common_kind(if_true, if_false);
    return chosen;
  }

 private:
  static uint64_t integer(const Token& op, Constant value) {
    if (!value.is_integer()) fail_on_name(op, "takes an integer");
    return value.bits;
  }

  Constant binary(int lowest, int depth) {
    Constant left = unary(depth);
    while (true) {
      const int precedence = precedence_of(lexer_.peek());
      if (precedence < lowest) return left;
      const Token op = lexer_.take();
      const Constant right = binary(precedence + 1, depth + 1);
      if (left.is_integer() != right.is_integer()) fail_on_name(op, "cannot mix integers and floats");
      left = left.is_integer() ? apply_to_integers(op, left, right)
                               : apply_to_floats(op, left.to_double(), right.to_double());
    }
  }

  Constant unary(int depth) {
    const Token token = lexer_.peek();
    if (depth > kMaxDepth) fail(token, "this expression is nested too deeply");
    if (lexer_.accept(Token::Kind::Integer))
      return {token.is_unsigned ? ConstantKind::Unsigned : ConstantKind::Signed, token.value};
    if (lexer_.accept(Token::Kind::Float32)) return {ConstantKind::Float32, token.value};
    if (lexer_.accept(Token::Kind::Float64)) return {ConstantKind::Float64, token.value};
    if (lexer_.accept("WARP_SZ")) return {ConstantKind::Signed, kWarpSize};
    if (lexer_.accept('+')) return unary(depth + 1);
    if (lexer_.accept('-')) return negate(unary(depth + 1));
    if (lexer_.accept('!')) return from_bool(integer(token, unary(depth + 1)) == 0);
    if (lexer_.accept('~')) return {ConstantKind::Unsigned, ~integer(token, unary(depth + 1))};
    if (!lexer_.accept('(')) lexer_.fail_expecting("a constant");
    if (lexer_.at(".s64") || lexer_.at(".u64")) {
      const Token cast = lexer_.take();
      lexer_.expect(')');
      return {cast.text == ".s64" ? ConstantKind::Signed : ConstantKind::Unsigned,
              integer(cast, unary(depth + 1))};
    }
    const Constant value = conditional(depth + 1);
    lexer_.expect(')');
    return value;
  }

  static Constant negate(Constant value) {
    if (value.is_integer()) return {value.kind, -value.bits};
    return {value.kind, value.bits ^ (uint64_t{1} << (value.kind == ConstantKind::Float32 ? 31 : 63))};
  }

  Lexer& lexer_;
};

}  // namespace

double Constant::to_double() const {
  switch (kind) {
    case ConstantKind::Signed: return static_cast<double>(static_cast<int64_t>(bits));
    case ConstantKind::Unsigned: return static_cast<double>(bits);
    case ConstantKind::Float32: return std::bit_cast<float>(static_cast<uint32_t>(bits));
    case ConstantKind::Float64: return std::bit_cast<double>(bits);
  }
  return 0;
}

Constant parse_constant(Lexer& lexer) { return Evaluator(lexer).conditional(0); }

uint64_t parse_integer(Lexer& lexer) {
  const Token start = lexer.peek();
  const Constant value = parse_constant(lexer);
  if (!value.is_integer()) fail(start, "expected an integer, found a floating-point number");
  return value.bits;
}

uint64_t parse_offset(Lexer& lexer) { return lexer.accept('+') || lexer.at('-') ? parse_integer(lexer) : 0; }

}  // namespace ptxemu::ptx
