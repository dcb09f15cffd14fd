// PTX ISA, "Kernel and Function Directives" and "Performance-Tuning Directives".
#include <algorithm>

#include "frontend/parse/context.h"

namespace ptxemu::ptx {
namespace {

constexpr size_t kMaxParameters = 8192;

struct DirectiveRule {
  std::string_view name;
  size_t most_values;  // if it takes any, it needs one
};

constexpr DirectiveRule kDirectives[] = {
    {".maxntid", 3},           {".reqntid", 3},      {".reqnctapercluster", 3},
    {".maxnreg", 1},           {".minnctapersm", 1}, {".maxnctapersm", 1},
    {".maxclusterrank", 1},    {".abi_preserve", 1}, {".abi_preserve_control", 1},
    {".local_maxnreg", 1},     {".noreturn", 0},     {".explicitcluster", 0},
    {".blocksareclusters", 0},
};

bool accept_directive(Lexer& lexer, Directives& directives) {
  const auto* rule = std::ranges::find(kDirectives, lexer.peek().text, &DirectiveRule::name);
  if (rule == std::end(kDirectives)) return false;
  lexer.take();
  std::vector<uint32_t> values;
  while (values.size() < rule->most_values && (values.empty() || lexer.accept(','))) {
    values.push_back(lexer.expect_u32("a number"));
  }
  directives[std::string(rule->name.substr(1))] = std::move(values);
  return true;
}

// Empty if there are no parentheses.
std::vector<std::pair<Token, Variable>> parse_parameter_list(Context& context) {
  std::vector<std::pair<Token, Variable>> parameters;
  if (!context.lexer.accept('(') || context.lexer.accept(')')) return parameters;
  do {
    if (parameters.size() == kMaxParameters)
      fail(context.lexer.peek(), "this function has too many parameters");
    parameters.push_back(parse_parameter(context));
  } while (context.lexer.accept(','));
  context.lexer.expect(')');
  return parameters;
}

std::vector<Operand> declare_parameters(Context& context, Function& function, Access access) {
  std::vector<Operand> operands;
  for (auto& [name, variable] : parse_parameter_list(context)) {
    Operand& operand = operands.emplace_back(Operand{.access = access, .type = variable.type});
    const bool named = name.text != "_";
    if (variable.space == Space::Param) {
      operand.kind = Operand::Kind::Variable;
      operand.index = function.variables.size();
      function.variables.push_back(std::move(variable));
    } else {
      if (function.is_kernel) fail(name, "a kernel's parameters must be in .param space");
      operand.kind = Operand::Kind::Register;
      operand.index = function.registers.size();
      function.registers.push_back({variable.name, variable.type, variable.vector});
    }
    if (named) context.scopes.declare(name, {operand.kind, operand.index});
  }
  return operands;
}

// The name comes between the results and the parameters, but belongs to the scope outside theirs.
Token peek_function_name(Lexer lexer) {
  if (lexer.accept('(')) {
    while (!lexer.accept(')')) {
      if (lexer.at(Token::Kind::End) || lexer.at('{') || lexer.at(';')) lexer.fail_expecting("')'");
      lexer.take();
    }
  }
  return lexer.expect(Token::Kind::Name, "the function's name");
}

bool same_parameters(const Function& a, const std::vector<Operand>& of_a, const Function& b,
                     const std::vector<Operand>& of_b) {
  const auto bits = [](const Function& function, const Operand& operand) -> uint64_t {
    if (operand.kind == Operand::Kind::Variable) return function.variables[operand.index].bytes * 8;
    return bits_of(operand.type) * function.registers[operand.index].vector;
  };
  return std::ranges::equal(of_a, of_b,
                            [&](const Operand& x, const Operand& y) { return bits(a, x) == bits(b, y); });
}

}  // namespace

bool same_signature(const Function& a, const Function& b) {
  return a.is_kernel == b.is_kernel && same_parameters(a, a.results, b, b.results) &&
         same_parameters(a, a.parameters, b, b.parameters);
}

std::optional<Linkage> accept_linkage(Lexer& lexer) {
  if (lexer.accept(".visible")) return Linkage::Visible;
  if (lexer.accept(".extern")) return Linkage::Extern;
  if (lexer.accept(".weak")) return Linkage::Weak;
  if (lexer.accept(".common")) return Linkage::Common;
  return std::nullopt;
}

void parse_targets(Lexer& lexer, Module& module) {
  do {
    module.targets.emplace_back(lexer.expect(Token::Kind::Name, "a target such as sm_90").text);
  } while (lexer.accept(','));
}

void parse_pragma(Lexer& lexer, std::vector<Pragma>& pragmas, uint32_t instruction) {
  do {
    pragmas.push_back({lexer.expect_string("a pragma in quotes"), instruction});
  } while (lexer.accept(','));
  lexer.expect(';');
}

Prototype parse_prototype(Context& context) {
  Prototype prototype;
  for (auto& result : parse_parameter_list(context)) prototype.results.push_back(std::move(result.second));
  context.lexer.expect(Token::Kind::Name, "'_'");
  for (auto& parameter : parse_parameter_list(context))
    prototype.parameters.push_back(std::move(parameter.second));
  while (accept_directive(context.lexer, prototype.directives)) continue;
  context.lexer.expect(';');
  return prototype;
}

void parse_function(Context& context, Linkage linkage, bool may_define) {
  Lexer& lexer = context.lexer;
  std::vector<Function>& functions = context.module.functions;
  const Token keyword = lexer.take();
  Function function{.is_kernel = keyword.text == ".entry", .linkage = linkage, .line = keyword.line};
  if (lexer.accept(".attribute")) {
    bool managed = false;
    parse_attributes(lexer, managed, function.unified);
    if (managed) fail(keyword, "a function cannot be .managed");
  }

  const Token name = peek_function_name(lexer);
  function.name = name.text;
  const auto [entry, is_new] = context.function_indices.try_emplace(name.text, functions.size());
  const uint32_t index = entry->second;
  const auto visible = context.scopes.find_in_module(name.text);
  if (!visible || visible->kind != Operand::Kind::Function)
    context.scopes.declare(name, {Operand::Kind::Function, index});

  context.scopes.open(keyword);
  function.results = declare_parameters(context, function, Access::Write);
  if (function.is_kernel && !function.results.empty()) fail(name, "a kernel cannot have results");
  lexer.take();
  function.parameters = declare_parameters(context, function, Access::Read);
  while (true) {
    if (lexer.accept(".pragma")) {
      parse_pragma(lexer, function.header_pragmas, 0);
    } else if (!accept_directive(lexer, function.directives)) {
      break;
    }
  }

  // The signature goes in before the body is read, for calls that recurse.
  if (is_new) functions.push_back(function);
  if (!same_signature(functions[index], function))
    fail_on_name(name, "does not match its earlier declaration");
  if (may_define && lexer.at('{')) {
    if (functions[index].defined || functions[index].alias_of) fail_on_name(name, "is already defined");
    function.defined = true;
    function.directives.merge(functions[index].directives);
    parse_body(context, function);
    functions[index] = std::move(function);
  } else if (!lexer.accept(';') && !lexer.at(Token::Kind::Dotted)) {
    lexer.fail_expecting(may_define ? "'{' or ';'" : "';'");
  }
  context.scopes.close();
}

}  // namespace ptxemu::ptx
