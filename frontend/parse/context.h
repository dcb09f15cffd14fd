// What the parts of the parser share, and how they call each other.
#pragma once

#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "frontend/forms/mnemonic.h"
#include "frontend/module.h"
#include "frontend/parse/allowance.h"
#include "frontend/parse/debug_info.h"
#include "frontend/parse/lexer.h"
#include "frontend/parse/scopes.h"

namespace ptxemu::ptx {

inline constexpr uint64_t kMaxVariableBytes = uint64_t{1} << 48;

struct Context {
  explicit Context(Module& target)
      : module(target), lexer(target.text), allowance(target.text.size()), debug_info(lexer, target) {}

  Module& module;
  Lexer lexer;
  Scopes scopes;
  Allowance allowance;
  DebugInfoParser debug_info;
  std::unordered_map<std::string_view, Mnemonic> mnemonics;         // by spelling
  std::unordered_map<std::string_view, uint32_t> function_indices;  // also of those declared inside a block
  std::deque<std::string> made_names;                               // those that name<N> stands for
  std::vector<Instruction> body;                                    // of the function being parsed
};

// variables.cpp

// A whole statement, from its state space to its semicolon. `function` is null outside one.
void parse_variables(Context& context, Function* function, Linkage linkage);
// One parameter, in .param or .reg space. It is not declared.
std::pair<Token, Variable> parse_parameter(Context& context);
// What follows .attribute.
void parse_attributes(Lexer& lexer, bool& managed, std::optional<Uuid>& unified);
// The tokens for name0, name1 and so on.
std::vector<Token> expand_name(Context& context, const Token& name, uint32_t count);

// initializer.cpp

// What follows the equals sign. Gives an array of unknown size its size.
void parse_initializer(Context& context, Function* function, Variable& variable);

// functions.cpp

std::optional<Linkage> accept_linkage(Lexer& lexer);
// From .entry or .func to the end of the declaration or the body.
void parse_function(Context& context, Linkage linkage, bool may_define);
Prototype parse_prototype(Context& context);
bool same_signature(const Function& a, const Function& b);
// What follows .target, and what follows .pragma.
void parse_targets(Lexer& lexer, Module& module);
void parse_pragma(Lexer& lexer, std::vector<Pragma>& pragmas, uint32_t instruction);

// body.cpp

void parse_body(Context& context, Function& function);
const Mnemonic& find_mnemonic(Context& context, std::string_view spelling);

// operands.cpp

// An operand such as `table[%r1]` adds the instructions that compute it to `context.body`.
Operand parse_operand(Context& context, Function& function, const Instruction& instruction);
Operand parse_named_operand(Context& context, Function& function);

}  // namespace ptxemu::ptx
