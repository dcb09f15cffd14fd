// PTX ISA, "Instruction Operands".
#include <fmt/core.h>

#include <utility>

#include "frontend/parse/constant.h"
#include "frontend/parse/context.h"
#include "frontend/special_registers.h"
#include "frontend/text.h"
#include "frontend/verifier.h"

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
  if (operand.kind == Kind::Register && components == 1 && is_selector(word)) {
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
  OperandParser(Context& context, Function& function, const Instruction& instruction)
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
    Operand base = is_variable_name(lexer_.peek()) ? parse_element() : parse_immediate();
    const bool has_offset = lexer_.at('+');
    base.value += parse_offset(lexer_);
    Operand address = address_of(std::move(base));
    address.plus_zero = has_offset && address.value == 0;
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

  Operand parse_scalar() {
    if (lexer_.accept('_')) return {.kind = Kind::Sink};
    if ((lexer_.at('!') || lexer_.at('-')) && is_variable_name(lexer_.peek_second())) return parse_negated();
    if (!is_variable_name(lexer_.peek())) return parse_immediate();

    Operand operand = parse_named_operand(context_, function_);
    if (!at_subscript(operand)) return parse_sum(std::move(operand));
    operand = parse_subscript(operand);
    // An element stands for its address where an instruction takes addresses as values.
    const std::string_view opcode = instruction_.opcode;
    const bool wants_value =
        opcode == "mov" || opcode == "cvta" || opcode == "mapa" || opcode == "getctarank";
    return wants_value ? operand : address_of(std::move(operand));
  }

  Operand parse_negated() {
    const Token sign = lexer_.take();
    Operand operand = parse_named_operand(context_, function_);
    if (operand.kind != Kind::Register && operand.kind != Kind::Special)
      fail(sign, "only a register can be negated");
    const bool is_minus = sign.text == "-";
    if (operand.kind == Kind::Register && is_minus == (type_of(operand) == Type::Pred)) {
      fail(sign, is_minus ? "a predicate is negated with '!'" : "only a predicate can follow '!'");
    }
    operand.negated = true;
    return operand;
  }

  // A name, or an element of the array that it names.
  Operand parse_element() {
    const Operand named = parse_named_operand(context_, function_);
    return at_subscript(named) ? parse_subscript(named) : named;
  }

  bool at_subscript(const Operand& named) const {
    return lexer_.at('[') && variable_of(context_.module, function_, named) != nullptr;
  }

  // The "+4" that may follow a variable or a register.
  Operand parse_sum(Operand named) {
    if (!lexer_.at('+') && !lexer_.at('-')) return named;
    const Token sign = lexer_.peek();
    const Operand offset{.kind = Kind::Integer, .value = parse_offset(lexer_)};
    if (named.kind != Kind::Register && named.kind != Kind::Special) {
      named.value = offset.value;
      return named;
    }
    const Type type = integer_type(sign, named);
    return compute("add", type, {named, offset});
  }

  // PTX ISA, "Arrays as Operands". Gives the element's address.
  Operand parse_subscript(Operand array) {
    const Variable& variable = *variable_of(context_.module, function_, array);
    const Operand stride{.kind = Kind::Integer,
                         .value = uint64_t{bits_of(variable.type) / 8} * variable.vector};
    lexer_.take();
    if (const Token start = lexer_.peek(); is_variable_name(start)) {
      Operand index = parse_sum(parse_named_operand(context_, function_));
      const Type type = integer_type(start, index);
      const Type wide = is_signed(type) ? Type::S64 : Type::U64;
      if (type != wide) index = compute("cvt", wide, {index}, type);
      array = compute("mad.lo", wide, {index, stride, compute("mov", Type::U64, {array})});
    } else {
      array.value = parse_integer(lexer_) * stride.value;
    }
    lexer_.expect(']');
    return array;
  }

  Type type_of(const Operand& reg) const {
    return reg.kind == Kind::Special ? special_register_named(reg.name)->type
                                     : function_.registers[reg.index].type;
  }

  // The type in which to do arithmetic on a register.
  Type integer_type(const Token& at, const Operand& reg) const {
    const Type type = reg.kind == Kind::Register || reg.kind == Kind::Special ? type_of(reg) : Type::None;
    if (is_float(type) || bits_of(type) < 16 || bits_of(type) > 64) {
      fail(at, "this needs an integer register of 16, 32 or 64 bits");
    }
    if (!is_untyped(type)) return type;
    return type == Type::B16 ? Type::U16 : type == Type::B32 ? Type::U32 : Type::U64;
  }

  // Arithmetic on registers inside an operand becomes instructions of its own, as it does in ptxas.
  Operand compute(std::string_view name, Type type, std::vector<Operand> sources, Type from = Type::None) {
    std::string spelling = fmt::format("{}.{}", name, name_of(type));
    if (from != Type::None) spelling.append(".").append(name_of(from));
    const Mnemonic& mnemonic = find_mnemonic(context_, spelling);
    Operand result{.kind = Kind::Register, .index = static_cast<uint32_t>(function_.registers.size())};
    function_.registers.push_back({"%operand", type, 1, true});

    Instruction& step = context_.body.emplace_back(mnemonic.blank);
    step.operands = std::move(sources);
    step.operands.insert(step.operands.begin(), result);
    step.line = instruction_.line;
    step.column = instruction_.column;
    step.location = instruction_.location;
    verify_operands(context_.module, function_, mnemonic.rows, step);
    return result;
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
  const Instruction& instruction_;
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

Operand parse_operand(Context& context, Function& function, const Instruction& instruction) {
  return OperandParser(context, function, instruction).parse();
}

}  // namespace ptxemu::ptx
