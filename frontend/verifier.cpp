#include "frontend/verifier.h"

#include <fmt/core.h>

#include "frontend/forms/mnemonic.h"
#include "frontend/forms/operand_checker.h"
#include "frontend/printer.h"
#include "frontend/text.h"
#include "support/text.h"

namespace ptxemu::ptx {
namespace {

using Kind = Operand::Kind;

// What a call must match for one result or argument.
struct Formal {
  Type type = Type::None;
  uint64_t bytes = 0;  // 0 for an array of any size
};

struct Signature {
  std::vector<Formal> results;
  std::vector<Formal> parameters;
};

Formal formal_of(const Variable& variable) { return {variable.type, variable.bytes}; }

Formal formal_of(const Function& function, const Operand& operand) {
  if (operand.kind == Kind::Variable) return formal_of(function.variables[operand.index]);
  const Register& reg = function.registers[operand.index];
  return {reg.type, uint64_t{(bits_of(reg.type) + 7) / 8} * reg.vector};
}

Signature signature_of(const Function& function) {
  Signature signature;
  for (const Operand& result : function.results) signature.results.push_back(formal_of(function, result));
  for (const Operand& parameter : function.parameters) {
    signature.parameters.push_back(formal_of(function, parameter));
  }
  return signature;
}

Signature signature_of(const Prototype& prototype) {
  Signature signature;
  for (const Variable& result : prototype.results) signature.results.push_back(formal_of(result));
  for (const Variable& parameter : prototype.parameters) signature.parameters.push_back(formal_of(parameter));
  return signature;
}

std::string check_actual(const Function& function, const Formal& formal, Access access, Operand& actual) {
  actual.access = access;
  actual.type = formal.type;
  const bool constant =
      actual.kind == Kind::Integer || actual.kind == Kind::Float32 || actual.kind == Kind::Float64;
  if (access == Access::Read ? constant : actual.kind == Kind::Sink) return "";
  const bool in_param =
      actual.kind == Kind::Variable && function.variables[actual.index].space == Space::Param;
  if ((!in_param && actual.kind != Kind::Register) || actual.value != 0 || actual.negated) {
    return "must be a register or a .param variable";
  }
  Formal given = formal_of(function, actual);
  if (actual.component >= 0) given.bytes = bits_of(given.type) / 8;
  if (in_param || bits_of(given.type) != bits_of(formal.type)) actual.type = given.type;
  if (formal.bytes == 0 || given.bytes == formal.bytes) return "";
  return fmt::format("has {} bytes, where {} are declared", given.bytes, formal.bytes);
}

std::string check_actuals(const Function& function, const std::vector<Formal>& formals, Access access,
                          Operand* list) {
  const std::string_view noun = access == Access::Write ? "result" : "argument";
  const size_t count = list != nullptr ? list->elements.size() : 0;
  const bool omits_unsized = count + 1 == formals.size() && formals.back().bytes == 0;
  if (count != formals.size() && !omits_unsized) {
    return fmt::format("the callee has {}, not {}", count_of(formals.size(), noun), count);
  }
  if (list != nullptr) list->access = access;
  for (size_t i = 0; i < count; ++i) {
    const std::string problem = check_actual(function, formals[i], access, list->elements[i]);
    if (!problem.empty()) return fmt::format("{} {} of the call {}", noun, i + 1, problem);
  }
  return "";
}

// The function whose signature stands for all that `targets` may reach: a .calltargets list or a table.
const Function* first_target(const Module& module, const Function& function, const Operand& targets) {
  const Operand* first = nullptr;
  if (targets.kind == Kind::TargetList) {
    first = &function.target_lists[targets.index].targets.front();
  } else if (const Variable* table = variable_of(module, function, targets);
             table && !table->relocations.empty()) {
    first = &table->relocations.front().target;
  }
  return first != nullptr && first->kind == Kind::Function ? &module.functions[first->index] : nullptr;
}

// PTX ISA, "Control Flow Instructions: call".
std::string check_call(const Module& module, const Function& function, Instruction& call) {
  size_t next = 0;
  const auto take = [&](bool list) {
    const bool found = next < call.operands.size() && (call.operands[next].kind == Kind::List) == list;
    return found ? &call.operands[next++] : nullptr;
  };
  Operand* results = take(true);
  Operand* callee = take(false);
  Operand* arguments = take(true);
  const Operand* targets = take(false);
  if (callee == nullptr || next != call.operands.size())
    return "call takes (results), a function, (arguments)";

  Signature signature;
  if (callee->kind == Kind::Function) {
    if (module.functions[callee->index].is_kernel) return "a kernel cannot be called";
    if (targets != nullptr) return "a direct call takes no prototype or list of targets";
    callee->type = Type::U64;
    signature = signature_of(module.functions[callee->index]);
  } else if (callee->kind != Kind::Register || bits_of(function.registers[callee->index].type) < 32) {
    return "the callee must be a function, or a register that holds the address of one";
  } else {
    callee->type = function.registers[callee->index].type;
    if (targets != nullptr && targets->kind == Kind::Prototype) {
      signature = signature_of(function.prototypes[targets->index]);
    } else if (const Function* target = targets ? first_target(module, function, *targets) : nullptr) {
      signature = signature_of(*target);
    } else {
      return "an indirect call needs a .callprototype or a list of the functions that it may reach";
    }
  }
  std::string problem = check_actuals(function, signature.results, Access::Write, results);
  return problem.empty() ? check_actuals(function, signature.parameters, Access::Read, arguments) : problem;
}

// A variable that is named in an access must lie in the instruction's state space.
std::string check_space(const Module& module, const Function& function, const Instruction& instruction) {
  if (instruction.space == Space::Generic) return "";
  for (const Operand& operand : instruction.operands) {
    if (operand.kind != Kind::Address) continue;
    const Operand& base = operand.elements.front();
    const Variable* variable = variable_of(module, function, base);
    if (variable == nullptr) break;
    const Space wanted = instruction.space == Space::SharedCluster ? Space::Shared : instruction.space;
    if (variable->space != wanted) {
      return fmt::format("{} is in .{}, not .{}", excerpt(variable->name), name_of(variable->space),
                         name_of(wanted));
    }
    if (instruction.opcode == "st" && function.is_kernel && base.kind == Kind::Variable &&
        base.index < function.parameters.size()) {
      return fmt::format("{} is a kernel's parameter, which cannot be written", excerpt(variable->name));
    }
    break;
  }
  return "";
}

// Gives the first row that the operands fit, or else sets the problem from the row that came nearest.
const Row* choose_row(const Module& module, const Function& function, std::span<const Row* const> rows,
                      Instruction& instruction) {
  std::optional<Mismatch> nearest;
  for (const Row* row : rows) {
    std::optional<Mismatch> mismatch = check_operands(module, function, *row, instruction);
    if (!mismatch) return row;
    if (!nearest || mismatch->progress > nearest->progress) nearest = std::move(mismatch);
  }
  const std::string name = excerpt(print_mnemonic(instruction));
  instruction.problem = nearest->operand
                            ? fmt::format("operand {} of {} {}", *nearest->operand + 1, name, nearest->reason)
                            : fmt::format("{} {}", name, nearest->reason);
  return nullptr;
}

bool is_predicate(const Function& function, const Operand& operand) {
  if (operand.kind == Kind::Special) return operand.name == "is_explicit_cluster";
  return operand.kind == Kind::Register && function.registers[operand.index].type == Type::Pred;
}

}  // namespace

void verify(const Module& module, const Function& function, Instruction& instruction) {
  Mnemonic mnemonic = decode_mnemonic(print_mnemonic(instruction));
  instruction.problem = std::move(mnemonic.blank.problem);
  verify_operands(module, function, mnemonic.rows, instruction);
}

void verify_operands(const Module& module, const Function& function, std::span<const Row* const> rows,
                     Instruction& instruction) {
  instruction.form = nullptr;
  if (instruction.guard) {
    instruction.guard->type = Type::Pred;
    if (!is_predicate(function, *instruction.guard))
      instruction.problem = "the guard must be a predicate register";
  }
  if (!instruction.problem.empty()) return;

  const Row* row = rows.front();
  if (instruction.opcode == "call") {
    instruction.problem = check_call(module, function, instruction);
  } else {
    row = choose_row(module, function, rows, instruction);
    if (row != nullptr) instruction.problem = check_space(module, function, instruction);
  }
  if (!instruction.problem.empty()) return;
  instruction.form = row->form;
}

}  // namespace ptxemu::ptx
