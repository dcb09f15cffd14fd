#include "frontend/call_rules.h"

#include <fmt/core.h>

#include <algorithm>

#include "frontend/references.h"
#include "frontend/text.h"
#include "support/text.h"

namespace ptxemu::ptx {
namespace {

bool is_narrow(Type type) {
  return type == Type::Pred || type == Type::U8 || type == Type::S8 || type == Type::U16 || type == Type::S16;
}

bool is_narrow_scalar(const Variable& it) {
  return is_narrow(it.type) && it.vector == 1 && it.dimensions.empty();
}

bool has_narrow_parameter(const Function& function) {
  const auto narrow = [&](const Operand& it) {
    if (it.kind != Operand::Kind::Register) return is_narrow_scalar(function.variables[it.index]);
    return is_narrow(function.registers[it.index].type) && function.registers[it.index].vector == 1;
  };
  return !function.is_kernel &&
         (std::ranges::any_of(function.results, narrow) || std::ranges::any_of(function.parameters, narrow));
}

// The prototypes that its calls name.
std::vector<const Prototype*> prototypes_used_by(const Function& function) {
  std::vector<const Prototype*> used;
  if (function.prototypes.empty()) return used;
  for_each_operand(function, [&](const Instruction&, const Operand& operand) {
    if (operand.kind == Operand::Kind::Prototype) used.push_back(&function.prototypes[operand.index]);
  });
  return used;
}

bool passes_narrow_values(const Function& function) {
  return has_narrow_parameter(function) ||
         std::ranges::any_of(prototypes_used_by(function), [](const Prototype* it) {
           return std::ranges::any_of(it->results, is_narrow_scalar) ||
                  std::ranges::any_of(it->parameters, is_narrow_scalar);
         });
}

bool has_several_results(const Function& function) {
  return function.results.size() > 1 ||
         std::ranges::any_of(prototypes_used_by(function),
                             [](const Prototype* it) { return it->results.size() > 1; });
}

// What the function does that needs the ABI, or null.
const char* need_of_abi(const Module& module, uint32_t index) {
  const Function& function = module.functions[index];
  const char* need = function.defined ? nullptr : "is external";
  std::vector<uint32_t> callees;
  for_each_operand(function, [&](const Instruction& instruction, const Operand& operand) {
    if (instruction.opcode == "alloca") need = "calls alloca";
    if (operand.kind != Operand::Kind::Function) return;
    callees.push_back(operand.index);
    if (instruction.opcode != "call") need = "takes a function's address";
  });
  return std::ranges::count(functions_named_from(module, std::move(callees)), index) != 0 ? "is recursive"
                                                                                          : need;
}

std::vector<uint32_t> compiled_functions(const Module& module, bool for_linking) {
  std::vector<uint32_t> roots;
  for (uint32_t index = 0; index < module.functions.size(); ++index) {
    const Function& function = module.functions[index];
    if (function.is_kernel || (for_linking && function.defined)) roots.push_back(index);
  }
  return functions_named_from(module, std::move(roots));
}

}  // namespace

Result<void> check_calls(const Module& module, bool for_linking) {
  const auto name_of = [](const Function& function) { return excerpt(demangle(function.name)); };
  const auto refuse = [&](const Function& function, std::string_view why) {
    return Error{ErrorKind::BadInput, SourcePos{module.name, function.line, 1},
                 fmt::format("{} {}", name_of(function), why)};
  };
  const auto several = std::ranges::find_if(module.functions, has_several_results);
  if (several == module.functions.end()) {
    if (std::ranges::none_of(module.functions, passes_narrow_values)) return {};
    for (const uint32_t index : compiled_functions(module, for_linking)) {
      if (passes_narrow_values(module.functions[index]))
        return refuse(module.functions[index], "passes a .pred, or an 8-bit or 16-bit integer; use .b32");
    }
    return {};
  }

  if (for_linking) return refuse(*several, "has several results, so it cannot be linked");
  const auto conflict = [&](const Function& function, std::string_view need) {
    return refuse(function,
                  fmt::format("{}, which the several results in {} rule out", need, name_of(*several)));
  };
  for (const Function& function : module.functions) {
    if (!prototypes_used_by(function).empty()) return conflict(function, "calls by address");
  }
  for (const uint32_t index : compiled_functions(module, false)) {
    if (const char* need = need_of_abi(module, index)) return conflict(module.functions[index], need);
  }
  return {};
}

}  // namespace ptxemu::ptx
