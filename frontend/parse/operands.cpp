// PTX ISA, "Instruction Operands".
#include <utility>

#include "frontend/parse/constant.h"
#include "frontend/parse/context.h"
#include "frontend/special_registers.h"
#include "frontend/text.h"

namespace ptxemu::ptx {
namespace {

using Kind = Operand::Kind;

bool is_variable_name(const Token& token) {
  return token.kind == Token::Kind::Name && token.text != "WARP_SZ";
}

bool is_selector(std::string_view word) {
  return word.size() >= 2 && word.size() <= 5 && (word[0] == 'b' || word[0] == 'h') &&
         to_number(word.substr(1));
}

// .x or .r, or a video instruction's .b0.
void parse_suffix(Lexer& lexer, Operand& operand, uint8_t components) {
  const Token suffix = lexer.take();
  const std::string_view word = suffix.text.substr(1);
  if (operand.kind == Kind::Register && is_selector(word)) {
    operand.name = intern(word);
    return;
  }
  const size_t at = word.size() == 1 ? std::string_view("xyzwrgba").find(word[0]) : std::string_view::npos;
  if (at == std::string_view::npos || components == 1 || at % 4 >= components) {
    fail_on_name(suffix, "is not a component of this register");
  }
  operand.component = static_cast<int8_t>(at % 4);
}

class OperandParser {
 public:
  OperandParser(Context& context, Function& function, Instruction& instruction)
      : context_(context), lexer_(context.lexer), function_(function), instruction_(instruction) {}

  Operand parse() {
    if (lexer_.at('[')) return parse_address();
    if (lexer_.at('(') && instruction_.opcode == "call") return parse_group(Kind::List, ')');
    Operand first = parse_value();
    if (!lexer_.accept('|')) return first;
    Operand pair{.kind = Kind::Pair};
    pair.elements = {std::move(first), parse_scalar()};
    return pair;
  }

 private:
  Operand parse_value() { return lexer_.at('{') ? parse_group(Kind::Vector, '}') : parse_scalar(); }

  Operand parse_group(Kind kind, char closer) {
    Operand group{.kind = kind};
    lexer_.take();
    if (kind == Kind::List && lexer_.accept(closer)) return group;
    do {
      group.elements.push_back(parse_scalar());
    } while (lexer_.accept(','));
    lexer_.expect(closer);
    return group;
  }

  Operand parse_address() {
    lexer_.take();
    Operand address = address_of(parse_scalar(true));
    while (lexer_.accept(',')) address.elements.push_back(parse_value());
    lexer_.expect(']');
    if (lexer_.accept(".unified")) address.name = "unified";
    return address;
  }

  static Operand address_of(Operand base) {
    Operand address{.kind = Kind::Address};
    if (base.kind != Kind::Integer) address.value = std::exchange(base.value, 0);
    address.elements.push_back(std::move(base));
    return address;
  }

  Operand parse_scalar(bool in_brackets = false) {
    if (lexer_.accept('_')) return {.kind = Kind::Sink};
    const bool negated =
        !in_brackets && (lexer_.at('!') || lexer_.at('-')) && is_variable_name(lexer_.peek_second());
    const bool is_minus = negated && lexer_.take().text == "-";
    if (!is_variable_name(lexer_.peek())) return parse_immediate();

    const Token name = lexer_.peek();
    Operand operand = parse_named_operand(context_, function_);
    operand.negated = negated;
    if (negated && operand.kind == Kind::Register &&
        is_minus == (function_.registers[operand.index].type == Type::Pred)) {
      fail(name, is_minus ? "a predicate is negated with '!'" : "only a predicate can follow '!'");
    }
    const Variable* variable = variable_of(context_.module, function_, operand);
    if (variable == nullptr || !lexer_.at('[')) {
      operand.value = parse_offset(lexer_);
      return operand;
    }
    operand.value = parse_subscript(*variable);
    // An element stands for its address where an instruction takes addresses as values.
    const std::string_view opcode = instruction_.opcode;
    const bool wants_value =
        opcode == "mov" || opcode == "cvta" || opcode == "mapa" || opcode == "getctarank";
    return in_brackets || wants_value ? operand : address_of(std::move(operand));
  }

  // PTX ISA, "Arrays as Operands". Gives bytes.
  uint64_t parse_subscript(const Variable& array) {
    lexer_.take();
    uint64_t index = 0;
    if (is_variable_name(lexer_.peek())) {
      parse_named_operand(context_, function_);
      index = parse_offset(lexer_);
      instruction_.problem = "an array indexed by a register is not supported; compute the address instead";
    } else {
      index = parse_integer(lexer_);
    }
    lexer_.expect(']');
    return index * (bits_of(array.type) / 8) * array.vector;
  }

  Operand parse_immediate() {
    if (lexer_.at(';') || lexer_.at(',') || lexer_.at(Token::Kind::End)) lexer_.fail_expecting("an operand");
    const Constant constant = parse_constant(lexer_);
    if (constant.is_integer()) return {.kind = Kind::Integer, .value = constant.bits};
    return {.kind = constant.kind == Constant::Kind::Float32 ? Kind::Float32 : Kind::Float64,
            .value = constant.bits};
  }

  Context& context_;
  Lexer& lexer_;
  Function& function_;
  Instruction& instruction_;
};

}  // namespace

Operand parse_named_operand(Context& context, Function& function) {
  const Token name = context.lexer.expect(Token::Kind::Name, "a name");
  Operand operand;
  uint8_t components = 1;
  if (const auto binding = context.scopes.find(name.text, function)) {
    operand.kind = binding->kind;
    operand.index = binding->index;
    if (operand.kind == Kind::Register) components = function.registers[operand.index].vector;
  } else if (const auto special = special_register_named(name.text.substr(1));
             special && name.text[0] == '%') {
    operand.kind = Kind::Special;
    operand.name = special->name;
    components = special->vector;
  } else {
    fail_on_name(name, "is not declared");
  }
  if (context.lexer.at(Token::Kind::Dotted)) parse_suffix(context.lexer, operand, components);
  return operand;
}

Operand parse_operand(Context& context, Function& function, Instruction& instruction) {
  return OperandParser(context, function, instruction).parse();
}

}  // namespace ptxemu::ptx
