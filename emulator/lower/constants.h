#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <tuple>

#include "emulator/ir/program.h"

namespace ptxemu {

// Hands out the cells of a program's read-only banks, one for each distinct value.
class Constants {
 public:
  explicit Constants(Program& program) : program_(program) {}

  Value literal(ptx::Type type, uint64_t bits);
  Value literal(const ptx::Operand& number);  // converted to the operand's type
  // The kernel argument of `type` at an offset, extended to `width`.
  Value argument(uint32_t offset, ptx::Type type, Width width);
  Value shared_address(ptx::Type type, uint64_t address);  // in whichever CTA is running
  // Nothing for a special register that changes while a thread runs, or that is not supported.
  std::optional<Value> special(const ptx::Operand& operand);

 private:
  Program& program_;
  std::map<std::pair<Width, uint64_t>, Slot> literals_;
  std::map<std::tuple<uint32_t, ptx::Type, Width>, Slot> arguments_;
  std::map<std::pair<Width, uint64_t>, Slot> shared_addresses_;
};

}  // namespace ptxemu
