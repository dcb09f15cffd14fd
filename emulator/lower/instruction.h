#pragma once

#include <span>

#include "emulator/lower/operands.h"
#include "frontend/ptxas/fuse.h"

namespace ptxemu {

// Turns one routine's instructions into draft ops. Branches are left without their targets.
class InstructionLowering {
 public:
  InstructionLowering(ProgramScope& scope, const ptx::Function& function, Routine& routine,
                      std::span<const InstructionOrigin> origins, Draft& draft);

  void begin();  // the routine's signature and prologue
  void lower(uint32_t index);

 private:
  DraftOp start(uint32_t index, bool guarded);
  void lower_plain(DraftOp op);
  void lower_memory(DraftOp op);
  bool straddles_parameter_words(const OpInfo& info, const ptx::Operand& address) const;
  void keep_in_word(DraftOp& op, const ptx::Operand& address);
  void lower_asynchronous(DraftOp op);
  bool lower_argument_load(DraftOp& op, const ptx::Operand& address);
  void lower_branch(DraftOp op);
  void lower_call(DraftOp op, uint32_t index);
  void lower_return(DraftOp op, uint32_t index);
  void choose_semantics(DraftOp& op);

  bool can_pass(const ptx::Operand& operand) const;
  ParameterSpan span_of(const ptx::Operand& operand);
  void pass_through_memory(uint32_t index, bool guarded, const ptx::Operand& operand, ParameterSpan span,
                           bool load);
  void pass_part(uint32_t index, bool guarded, const Value& value, uint32_t offset, bool load);
  void pass_predicate(uint32_t index, bool guarded, const Value& predicate, uint32_t offset, bool load);
  void take_results(uint32_t index, std::span<const ptx::Operand> results,
                    std::span<const ParameterSpan> spans);

  ProgramScope& scope_;
  const ptx::Function& function_;
  Routine& routine_;
  std::span<const InstructionOrigin> origins_;
  Draft& draft_;
  Operands operands_;
  bool is_foreign_;  // the module is for another GPU
};

}  // namespace ptxemu
