#pragma once

#include <string>
#include <vector>

#include "frontend/module.h"

namespace ptxemu::ptx {

// Names for what a function declares, by index, that stay distinct when all its blocks are merged into one.
struct LocalNames {
  std::vector<std::string> registers;
  std::vector<std::string> variables;
  std::vector<std::string> labels;
  std::vector<std::string> target_lists;
  std::vector<std::string> prototypes;
};

// Appends to `out`. Without `names`, it uses the names as they were written.
class InstructionPrinter {
 public:
  InstructionPrinter(std::string& out, const Module& module, const Function& function,
                     const LocalNames* names = nullptr)
      : out_(out), module_(module), function_(function), names_(names) {}

  void print(const Instruction& instruction);
  void print(const Operand& operand);
  const std::string& name_of(const Operand& operand) const;
  void print_offset(uint64_t offset);

 private:
  void print_list(const std::vector<Operand>& operands, size_t first = 0);
  void print_register(const Operand& operand);

  std::string& out_;
  const Module& module_;
  const Function& function_;
  const LocalNames* names_;
};

}  // namespace ptxemu::ptx
