#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "emulator/lower/draft.h"
#include "emulator/lower/scope.h"

namespace ptxemu {

// Flattens operands into values of exactly the width that the instruction's type has. Where PTX allows
// more than that, glue ops before or after the instruction make up the difference.
class Operands {
 public:
  // `function` is the module's own, which owns the variables; `rewritten` has the registers.
  Operands(ProgramScope& scope, const ptx::Function& function, const ptx::Function& rewritten, Draft& draft);

  // Starts on an instruction. Glue takes its identity from `info`.
  void begin(const OpInfo& info);
  void read(const ptx::Operand& operand, std::vector<Value>& values);
  void write(const ptx::Operand& operand, std::vector<Value>& values);
  Value address(const ptx::Operand& base, ptx::Space space);
  // Adds the op, between its glue. If an operand could not be lowered, it adds an op that says so.
  DraftOp& finish(DraftOp op);

  void refuse(std::string problem);
  Value whole_register(const ptx::Operand& operand);
  // All of a register, or of a number: a value for each element of a vector, and for each half of 128 bits.
  std::vector<Value> parts(const ptx::Operand& operand);
  // An integer, or a register that only ever gets one: nvcc passes constants to asm statements so.
  std::optional<uint64_t> constant_in(const ptx::Operand& operand);
  Value carry_flag();
  Value frame_address(uint64_t offset, Width width);
  const ptx::Variable* variable_of(const ptx::Operand& operand) const;
  std::optional<uint32_t> argument_offset(const ptx::Operand& operand) const;  // of a kernel parameter

 private:
  Value before(const isa::Semantics& semantics, ptx::Type type, Opcode opcode, std::vector<Value> sources);
  Value read_scalar(const ptx::Operand& operand);
  Value read_special(const ptx::Operand& operand);
  Value read_symbol(const ptx::Operand& operand, ptx::Type type, bool generic);
  Value fit(Value value, ptx::Type type);

  ProgramScope& scope_;
  const ptx::Function& function_;
  const ptx::Function& rewritten_;
  Draft& draft_;
  std::vector<uint32_t> first_register_;  // by PTX register: a vector, or 128 bits, takes several
  std::optional<Value> carry_;
  std::map<uint32_t, std::optional<uint64_t>> constants_;  // by PTX register, once one is asked for

  OpInfo glue_;
  std::vector<DraftOp> after_;
  std::string problem_;
};

}  // namespace ptxemu
