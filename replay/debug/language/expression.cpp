#include "replay/debug/language/expression.h"

#include <algorithm>
#include <cctype>

#include "emulator/common/scalar_parser.h"
#include "replay/debug/symbols/types.h"
#include "support/command_error.h"
#include "support/text.h"

namespace ptxemu::debug {
namespace {

using ExpressionKind = Expression::Kind;

constexpr size_t kLongestText = 4096;
constexpr unsigned kDeepestParentheses = 1000;  // each level takes kilobytes of stack

// Loosest first. Of two that begin alike, the longer comes first.
constexpr std::pair<std::string_view, int> kOperators[] = {
    {"||", 1}, {"&&", 2}, {"|", 3},  {"^", 4},  {"&", 5}, {"==", 6}, {"!=", 6},
    {"<<", 8}, {">>", 8}, {"<=", 7}, {">=", 7}, {"<", 7}, {">", 7},  {"@", 9},
    {"+", 10}, {"-", 10}, {"*", 11}, {"/", 11}, {"%", 11}};

bool in_word(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || c == '$'; }
bool is_digit(char c) { return c >= '0' && c <= '9'; }

Expression node(ExpressionKind kind, std::string_view text, Expression first) {
  Expression made{kind, std::string(text)};
  made.operands.push_back(std::move(first));
  return made;
}

class Parser {
 public:
  explicit Parser(std::string_view text) : rest_(text) {}

  Expression whole() {
    Expression expression = choice();
    if (!skip().empty()) expected("an operator");
    return expression;
  }

 private:
  std::string_view skip() { return rest_ = unindented(rest_); }
  bool accept(std::string_view token) {
    if (!skip().starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }
  [[noreturn]] void expected(std::string_view what) const {
    throw rest_.empty() ? CommandError("Expected {} at the end.", what)
                        : CommandError("Expected {} at '{}'.", what, rest_);
  }
  void expect(std::string_view token) {
    if (!accept(token)) expected(token);
  }
  std::string take(size_t length) {
    return std::string(std::exchange(rest_, rest_.substr(length)).substr(0, length));
  }

  std::string word() {
    size_t length = skip().starts_with('%') ? 1 : 0;
    while (length < rest_.size() &&
           (in_word(rest_[length]) || (length != 0 && rest_.substr(length).starts_with("::")))) {
      length += rest_[length] == ':' ? 2 : 1;
    }
    if (length == 0) expected("a name or a number");
    return take(length);
  }

  std::string number() {
    const auto is_sign = [&](size_t at) {
      return (rest_[at] == '-' || rest_[at] == '+') && std::tolower(rest_[at - 1]) == 'e' &&
             !rest_.starts_with("0x");
    };
    size_t length = 1;
    while (length < rest_.size() && (in_word(rest_[length]) || rest_[length] == '.' || is_sign(length)))
      ++length;
    return take(length);
  }

  std::vector<Expression> list() {
    std::vector<Expression> items;
    do {
      items.push_back(choice());
    } while (accept(","));
    expect(")");
    return items;
  }

  // Any other colon belongs to a `?`.
  bool accept_view() {
    if (!skip().starts_with(':')) return false;
    const std::string_view name =
        rest_.substr(1, std::find_if_not(rest_.begin() + 1, rest_.end(), in_word) - rest_.begin() - 1);
    return scalar_type_named(std::string(name)) && accept(":");
  }

  Expression primary() {
    if (accept("(")) {
      std::vector<Expression> items = list();
      return items.size() == 1 ? std::move(items.front())
                               : Expression{ExpressionKind::Coordinates, "", std::move(items)};
    }
    if (!rest_.empty() && (is_digit(rest_.front()) || rest_.front() == '.'))
      return {ExpressionKind::Number, number()};
    std::string name = word();
    return accept("(") ? Expression{ExpressionKind::Call, std::move(name), list()}
                       : Expression{ExpressionKind::Name, std::move(name)};
  }

  Expression unary() {
    for (const std::string_view sign : {"-", "+", "!", "~", "*", "&"}) {
      if (accept(sign)) return node(ExpressionKind::Unary, sign, unary());
    }
    if (const size_t end = rest_.starts_with('(') ? rest_.find(')') : 0;
        end != 0 && end != std::string_view::npos) {
      const std::string_view inside = rest_.substr(1, end - 1);
      if (type_spelled(inside)) return take(end + 1), node(ExpressionKind::Cast, inside, unary());
    }
    Expression value = primary();
    while (true) {
      if (accept("[")) {
        value = node(ExpressionKind::Index, "", std::move(value));
        do value.operands.push_back(choice());
        while (accept(","));
        expect("]");
      } else if (accept(".") || accept("->")) {
        value = node(ExpressionKind::Member, word(), std::move(value));
      } else if (accept_view()) {
        value = node(ExpressionKind::View, word(), std::move(value));
      } else {
        return value;
      }
    }
  }

  Expression binary(int looser_than) {
    Expression left = unary();
    while (true) {
      const auto* next = std::ranges::find_if(
          kOperators, [&](const auto& entry) { return skip().starts_with(entry.first); });
      if (next == std::end(kOperators) || next->second <= looser_than) return left;
      accept(next->first);
      left = node(ExpressionKind::Binary, next->first, std::move(left));
      left.operands.push_back(binary(next->second));
    }
  }

  Expression choice() {
    if (++depth_ > kDeepestParentheses)
      throw CommandError("Expected at most {} nested parentheses.", kDeepestParentheses);
    Expression condition = binary(0);
    --depth_;
    if (!accept("?")) return condition;
    Expression made = node(ExpressionKind::Choice, "", std::move(condition));
    made.operands.push_back(choice());
    expect(":");
    made.operands.push_back(choice());
    return made;
  }

  std::string_view rest_;
  unsigned depth_ = 0;
};

}  // namespace

Expression parse_expression(std::string_view text) {
  if (text.size() > kLongestText)
    throw CommandError("An expression may have at most {} characters.", kLongestText);
  return Parser(text).whole();
}

}  // namespace ptxemu::debug
