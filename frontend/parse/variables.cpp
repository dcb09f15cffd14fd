// PTX ISA, "Variables".
#include <algorithm>
#include <bit>

#include "frontend/parse/constant.h"
#include "frontend/parse/context.h"

namespace ptxemu::ptx {
namespace {

constexpr size_t kMaxDimensions = 32;

uint32_t parse_alignment(Lexer& lexer) {
  const Token token = lexer.peek();
  const uint32_t alignment = lexer.expect_u32("an alignment");
  if (!std::has_single_bit(alignment)) fail(token, "an alignment must be a power of two");
  return alignment;
}

std::optional<Space> accept_space(Lexer& lexer) {
  if (!lexer.at(Token::Kind::Dotted)) return std::nullopt;
  const auto space = space_named(lexer.peek().text.substr(1));
  if (space) lexer.take();
  return space;
}

Pointee parse_pointee(Lexer& lexer) {
  Pointee pointee{accept_space(lexer).value_or(Space::Generic)};
  if (lexer.accept(".align")) pointee.alignment = parse_alignment(lexer);
  return pointee;
}

// All that comes before the name. The result is an unnamed scalar or vector.
Variable parse_specifiers(Lexer& lexer) {
  Variable variable{.space = Space::Generic, .type = Type::None, .alignment = 0, .line = lexer.peek().line};
  const Token start = lexer.peek();
  while (lexer.at(Token::Kind::Dotted)) {
    const Token word = lexer.take();
    const auto type = type_named(word.text.substr(1));
    const auto space = space_named(word.text.substr(1));
    if (type && variable.type == Type::None && (bits_of(*type) % 8 == 0 || type == Type::Pred)) {
      variable.type = *type;
    } else if (space && variable.space == Space::Generic && space != Space::SharedCluster) {
      variable.space = *space;
    } else if (word.text == ".align") {
      variable.alignment = parse_alignment(lexer);
    } else if (word.text == ".v2" || word.text == ".v4" || word.text == ".v8") {
      variable.vector = word.text[2] - '0';
    } else if (word.text == ".attribute") {
      parse_attributes(lexer, variable.managed, variable.unified);
    } else if (word.text == ".ptr") {
      variable.pointee = parse_pointee(lexer);
    } else {
      const bool is_first = word.text.data() == start.text.data();
      fail_on_name(
          word, is_first ? "is not a directive that can stand here" : "cannot be part of this declaration");
    }
  }
  if (variable.space == Space::Generic)
    fail(start, "this declaration needs a state space, such as .reg or .global");
  if (variable.type == Type::None) lexer.fail_expecting("a type");
  if (variable.type == Type::Pred && (variable.space != Space::Reg || variable.vector != 1)) {
    fail(start, "a predicate must be a scalar in .reg space");
  }
  variable.bytes = uint64_t{(bits_of(variable.type) + 7) / 8} * variable.vector;
  if (variable.alignment == 0) variable.alignment = variable.bytes;
  return variable;
}

void parse_dimensions(Lexer& lexer, Variable& variable) {
  uint64_t known_bytes = variable.bytes;
  while (lexer.at('[')) {
    const Token bracket = lexer.take();
    if (variable.space == Space::Reg) fail(bracket, "a register cannot be an array");
    if (variable.dimensions.size() == kMaxDimensions) fail(bracket, "this array has too many dimensions");
    const uint64_t extent = lexer.at(']') ? 0 : parse_integer(lexer);
    lexer.expect(']');
    if (extent == 0 && !variable.dimensions.empty())
      fail(bracket, "only the first dimension may be left open");
    if (extent > kMaxVariableBytes / known_bytes) fail(bracket, "this array is too large");
    known_bytes *= std::max<uint64_t>(extent, 1);
    variable.bytes *= extent;
    variable.dimensions.push_back(extent);
  }
}

// An .extern declaration and a definition of one name are one variable.
Binding declare_variable(Context& context, Function* function, const Token& name, Variable variable) {
  std::vector<Variable>& variables = function ? function->variables : context.module.variables;
  const auto earlier = function ? std::nullopt : context.scopes.find_in_module(name.text);
  if (earlier && earlier->kind == Operand::Kind::ModuleVariable) {
    Variable& first = variables[earlier->index];
    if (first.space == variable.space && variable.linkage == Linkage::Extern) return *earlier;
    if (first.space == variable.space && first.linkage == Linkage::Extern) {
      first = std::move(variable);
      return *earlier;
    }
  }
  const Binding binding{function ? Operand::Kind::Variable : Operand::Kind::ModuleVariable,
                        static_cast<uint32_t>(variables.size())};
  context.scopes.declare(name, binding);
  variables.push_back(std::move(variable));
  return binding;
}

void parse_declarator(Context& context, Function* function, Variable variable) {
  Lexer& lexer = context.lexer;
  const Token name = lexer.expect(Token::Kind::Name, "a name");
  std::optional<uint32_t> count;
  if (lexer.accept('<')) {
    count = lexer.expect_u32("a count");
    lexer.expect('>');
  }
  parse_dimensions(lexer, variable);
  if (variable.space == Space::Reg) {
    if (function == nullptr) fail(name, "a register must be declared inside a function");
    context.scopes.declare_register(name, {"", variable.type, variable.vector}, count);
    return;
  }
  if (count) {
    for (const Token& member : expand_name(context, name, *count)) {
      variable.name = member.text;
      declare_variable(context, function, member, variable);
    }
    return;
  }

  variable.name = name.text;
  const bool may_initialize = (variable.space == Space::Global || variable.space == Space::Const) &&
                              variable.linkage != Linkage::Extern;
  // Declared first, since an initialiser may hold the variable's own address.
  const Binding binding = declare_variable(context, function, name, std::move(variable));
  if (!lexer.accept('=')) return;
  if (!may_initialize)
    fail(name, "only a .global or .const variable that is not .extern can have an initialiser");
  parse_initializer(context, function,
                    (function ? function->variables : context.module.variables)[binding.index]);
}

}  // namespace

void parse_attributes(Lexer& lexer, bool& managed, std::optional<Uuid>& unified) {
  lexer.expect('(');
  do {
    if (lexer.accept(".managed")) {
      managed = true;
    } else if (lexer.accept(".unified")) {
      lexer.expect('(');
      const uint64_t upper = parse_integer(lexer);
      lexer.expect(',');
      unified = Uuid{upper, parse_integer(lexer)};
      lexer.expect(')');
    } else {
      lexer.fail_expecting(".managed or .unified");
    }
  } while (lexer.accept(','));
  lexer.expect(')');
}

std::vector<Token> expand_name(Context& context, const Token& name, uint32_t count) {
  context.allowance.spend(name, uint64_t{count} * (2 * sizeof(Variable) + 2 * name.text.size()));
  std::vector<Token> members(count, name);
  for (uint32_t i = 0; i < count; ++i) {
    members[i].text = context.made_names.emplace_back(std::string(name.text) + std::to_string(i));
  }
  return members;
}

void parse_variables(Context& context, Function* function, Linkage linkage) {
  Variable common = parse_specifiers(context.lexer);
  common.linkage = linkage;
  do {
    parse_declarator(context, function, common);
  } while (context.lexer.accept(','));
  context.lexer.expect(';');
}

std::pair<Token, Variable> parse_parameter(Context& context) {
  Lexer& lexer = context.lexer;
  if (!lexer.at(".param") && !lexer.at(".reg")) lexer.fail_expecting(".param or .reg");
  Variable variable = parse_specifiers(lexer);
  const Token name = lexer.expect(Token::Kind::Name, "a parameter's name");
  variable.name = name.text;
  parse_dimensions(lexer, variable);
  return {name, std::move(variable)};
}

}  // namespace ptxemu::ptx
