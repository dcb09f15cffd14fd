// The outermost level of a module. The rest of the grammar is in parse/.
#include "frontend/parser.h"

#include <algorithm>
#include <limits>
#include <new>

#include "frontend/parse/context.h"
#include "frontend/text.h"

namespace ptxemu::ptx {
namespace {

void parse_version(Lexer& lexer, Module& module) {
  if (!lexer.accept(".version")) {
    const bool has_bare_returns =
        module.text.find('\r') != std::string::npos && module.text.find('\n') == std::string::npos;
    lexer.fail_expecting(has_bare_returns
                             ? ".version (the lines end in CR alone, so a // comment hides the rest)"
                             : ".version, which starts every PTX module");
  }
  const std::vector<std::string_view> parts = split(lexer.peek().text, '.');
  if (parts.size() != 2 || !to_number(parts[0]) || !to_number(parts[1])) {
    lexer.fail_expecting("a version such as 9.0");
  }
  module.version_major = *to_number(parts[0]);
  module.version_minor = *to_number(parts[1]);
  lexer.take();
}

void parse_address_size(Lexer& lexer, Module& module) {
  if (!lexer.at("32") && !lexer.at("64")) lexer.fail_expecting("32 or 64");
  module.address_bits = lexer.take().value;
}

uint32_t parse_function_name(Context& context) {
  const Token name = context.lexer.expect(Token::Kind::Name, "a function's name");
  const auto binding = context.scopes.find_in_module(name.text);
  if (!binding || binding->kind != Operand::Kind::Function) fail_on_name(name, "is not a function");
  return binding->index;
}

void parse_alias(Context& context) {
  const Token name = context.lexer.peek();
  Function& alias = context.module.functions[parse_function_name(context)];
  context.lexer.expect(',');
  const Token target_name = context.lexer.peek();
  const uint32_t index = parse_function_name(context);
  const Function& target = context.module.functions[index];
  context.lexer.expect(';');
  if (alias.defined || alias.alias_of) fail_on_name(name, "is already defined");
  if (target.alias_of || &alias == &target) fail_on_name(target_name, "is itself an alias");
  if (!same_signature(alias, target))
    fail_on_name(name, "does not have the signature of the function it names");
  alias.alias_of = index;
}

void resolve_aliases(Module& module) {
  if (std::ranges::none_of(module.functions,
                           [](const Function& function) { return function.alias_of.has_value(); })) {
    return;
  }
  const auto resolve = [&](Operand& operand) {
    if (operand.kind != Operand::Kind::Function) return;
    operand.index = module.functions[operand.index].alias_of.value_or(operand.index);
  };
  const auto resolve_initializers = [&](std::vector<Variable>& variables) {
    for (Variable& variable : variables) {
      for (Relocation& relocation : variable.relocations) resolve(relocation.target);
    }
  };
  resolve_initializers(module.variables);
  for (Function& function : module.functions) {
    resolve_initializers(function.variables);
    for (TargetList& list : function.target_lists) std::ranges::for_each(list.targets, resolve);
    for (Instruction& instruction : function.body) std::ranges::for_each(instruction.operands, resolve);
  }
}

void parse_directive(Context& context) {
  Lexer& lexer = context.lexer;
  if (lexer.accept(".target")) return parse_targets(lexer, context.module);
  if (lexer.accept(".address_size")) return parse_address_size(lexer, context.module);
  if (lexer.accept(".file")) return context.debug_info.parse_file();
  if (lexer.accept(".section")) return context.debug_info.parse_section();
  if (lexer.accept(".pragma")) return parse_pragma(lexer, context.module.pragmas, 0);
  if (lexer.accept(".alias")) return parse_alias(context);
  if (lexer.accept(".loc")) {
    context.debug_info.parse_loc();
    return;
  }
  if (!lexer.at(Token::Kind::Dotted)) lexer.fail_expecting("a directive");
  const Linkage linkage = accept_linkage(lexer).value_or(Linkage::Internal);
  if (lexer.at(".entry") || lexer.at(".func")) return parse_function(context, linkage, true);
  parse_variables(context, nullptr, linkage);
}

void parse_text(Module& module) {
  Context context(module);
  parse_version(context.lexer, module);
  if (!context.lexer.at(".target")) context.lexer.fail_expecting(".target");
  while (!context.lexer.at(Token::Kind::End)) {
    if (!context.lexer.accept(';')) parse_directive(context);
  }
  context.debug_info.finish(context.allowance);
  resolve_aliases(module);
}

}  // namespace

Result<std::shared_ptr<const Module>> parse_module(std::string name, std::string text) {
  // Lines, columns and indices have 32 bits.
  if (text.size() > std::numeric_limits<int32_t>::max()) {
    return Error{ErrorKind::Unsupported, SourcePos{name, 1, 1}, "this module is larger than 2 GB"};
  }
  try {
    auto module = std::make_shared<Module>();
    module->name = name;
    module->address_bits = 64;  // without .address_size, ptxas and the driver take the host's
    module->text = std::move(text);
    parse_text(*module);
    return std::shared_ptr<const Module>(std::move(module));
  } catch (SyntaxError& error) {
    return Error{ErrorKind::BadInput, SourcePos{std::move(name), error.line, error.column},
                 std::move(error.message)};
  } catch (const std::bad_alloc&) {
    return Error{ErrorKind::OutOfMemory, SourcePos{std::move(name), 1, 1},
                 "there is no memory left for this module"};
  }
}

}  // namespace ptxemu::ptx
