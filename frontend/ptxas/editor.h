// Collects changes to a function's body and makes them all at once, so that an analysis of the old body
// stays true while a pass runs.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "frontend/forms/mnemonic.h"
#include "frontend/ptxas/fuse.h"
#include "frontend/ptxas/values.h"

namespace ptxemu::fuse {

ptx::Operand float_literal(ptx::Type type, uint64_t bits);  // f32 or f64
ptx::Operand integer_literal(uint64_t value);

// A float source with the opposite sign, if `negate` says so.
ptx::Operand negated(ptx::Operand operand, bool negate);

class Editor;

// Instructions that stand for an old one, or go before it. They take its guard and its place in the source.
class Replacement {
 public:
  Replacement(Editor& editor, uint32_t index) : editor_(editor), index_(index) {}

  // Computes something into a new register of the given type, which it returns.
  ptx::Operand glue(std::string_view mnemonic, ptx::Type type, std::vector<ptx::Operand> sources);

  // Computes the old instruction's result.
  void finish(std::string_view mnemonic, std::vector<ptx::Operand> sources,
              std::optional<uint32_t> fused_with = {});

  // Repeats an old instruction as it is.
  void copy(uint32_t index);

  void jump(const ptx::Operand& label, std::optional<ptx::Operand> guard = {});
  ptx::Operand new_label();
  void place(const ptx::Operand& label);

 private:
  friend class Editor;

  void add(std::string_view mnemonic, std::vector<ptx::Operand> operands, InstructionOrigin origin);

  Editor& editor_;
  uint32_t index_;
  std::vector<ptx::Instruction> instructions_;
  std::vector<InstructionOrigin> origins_;
  std::vector<uint32_t> labels_;  // until the edit is applied, each counts from the first of `instructions_`
};

class Editor {
 public:
  explicit Editor(ptx::Function& function);

  // The instruction is removed, and whatever is added to the result takes its place.
  Replacement& replace(uint32_t index);

  // Whatever is added to the result comes before the instruction.
  Replacement& precede(uint32_t index);

  // A copy of an operand, made just before its instruction, which later writes cannot reach.
  ptx::Operand save(Use use);

  ptx::Operand label_before(uint32_t index);

  // Returns whether anything changed.
  bool apply();

  // One for each instruction, leading back through every apply() to the first body.
  std::vector<InstructionOrigin> take_origins() { return std::move(origins_); }

 private:
  friend class Replacement;

  ptx::Instruction make(std::string_view mnemonic, std::vector<ptx::Operand> operands);

  ptx::Function& function_;
  std::vector<InstructionOrigin> origins_;
  std::map<uint32_t, Replacement> before_;
  std::map<uint32_t, Replacement> instead_;
  std::map<std::string, ptx::Mnemonic, std::less<>> mnemonics_;
};

}  // namespace ptxemu::fuse
