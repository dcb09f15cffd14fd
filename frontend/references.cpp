#include "frontend/references.h"

#include <set>
#include <unordered_set>

namespace ptxemu::ptx {

void for_each_operand(const Function& function,
                      const std::function<void(const Instruction&, const Operand&)>& visit) {
  for (const Instruction& instruction : function.body)
    for_each_operand(instruction.operands, [&](const Operand& operand) { visit(instruction, operand); });
}

std::vector<uint32_t> functions_named_from(const Module& module, std::vector<uint32_t> roots) {
  std::unordered_set<uint32_t> seen(roots.begin(), roots.end());
  for (size_t next = 0; next < roots.size();) {
    for_each_operand(module.functions[roots[next++]], [&](const Instruction&, const Operand& operand) {
      if (operand.kind == Operand::Kind::Function && seen.insert(operand.index).second)
        roots.push_back(operand.index);
    });
  }
  return roots;
}

std::vector<uint32_t> functions_in_tables(const Module& module) {
  std::vector<uint32_t> functions;
  for (const Variable& variable : module.variables) {
    for (const Relocation& relocation : variable.relocations) {
      if (relocation.target.kind == Operand::Kind::Function) functions.push_back(relocation.target.index);
    }
  }
  return functions;
}

std::vector<uint32_t> functions_pointed_to(const Module& module) {
  std::set<uint32_t> found;
  const auto add = [&](const Operand& operand) {
    if (operand.kind == Operand::Kind::Function) found.insert(operand.index);
  };
  const auto add_relocated = [&](const std::vector<Variable>& variables) {
    for (const Variable& variable : variables) {
      for (const Relocation& relocation : variable.relocations) add(relocation.target);
    }
  };
  add_relocated(module.variables);
  for (const Function& function : module.functions) {
    add_relocated(function.variables);
    for (const Instruction& instruction : function.body) {
      if (instruction.opcode != "call") for_each_operand(instruction.operands, add);
    }
  }
  return {found.begin(), found.end()};
}

}  // namespace ptxemu::ptx
