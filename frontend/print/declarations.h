// Prints variables and the debugging directives. Each function appends to `out`.
#pragma once

#include <array>
#include <map>
#include <string>
#include <string_view>

#include "frontend/module.h"
#include "frontend/print/instruction_printer.h"

namespace ptxemu::ptx {

std::string_view linkage_prefix(Linkage linkage);  // ".visible ", or nothing
std::string quote(std::string_view text);

// From the state space to the dimensions.
void print_declaration(std::string& out, const Variable& variable, std::string_view name);
// " = {...}", or nothing. `printer` must append to `out` too.
void print_initializer(std::string& out, const Variable& variable, InstructionPrinter& printer);

void print_section(std::string& out, const Section& section);

// `inlined_at` names only a place, and means that place's last .loc. So a location's callers are printed
// again whenever they are not what their places would mean.
class LocationPrinter {
 public:
  explicit LocationPrinter(const Module& module) : module_(module) {}
  void print(std::string& out, uint32_t index);

 private:
  uint32_t& latest_at(uint32_t index);

  const Module& module_;
  std::map<std::array<uint32_t, 3>, uint32_t> latest_;
};

}  // namespace ptxemu::ptx
