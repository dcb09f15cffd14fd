#pragma once

#include <vector>

#include "emulator/checks/finding.h"
#include "emulator/machine/events/site.h"

namespace ptxemu {

struct Supplier {
  const OpInfo* info = nullptr;
  bool direct = true;   // it made the operand itself, and not something that the operand was computed from
  bool certain = true;  // no other instruction could have
};

// The nearest instructions on other source lines that an op's operand comes from. It reads the code, not
// the run, so it costs a run nothing.
std::vector<Supplier> suppliers_of(const Site& site, const Value& operand);
void note_suppliers(const Site& site, const Value& operand, const OperandValue& value, Finding& finding);

}  // namespace ptxemu
