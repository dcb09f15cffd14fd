#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "frontend/module.h"

namespace ptxemu::gpu {

ptx::Operand literal(uint64_t value);
ptx::Operand special(std::string_view name, int component);  // "tid" and 0 give %tid.x
ptx::Operand memory_at(const ptx::Operand& base, uint64_t offset = 0);
ptx::Operand braced(std::vector<ptx::Operand> elements);

// The registers that an instruction reads or writes, those in vectors and pairs too, but none in an address.
std::vector<ptx::Operand> registers_of(const ptx::Instruction& instruction, ptx::Access access);

// Adds instructions around those of a function. The result is for printing only: it is not verified.
class BodyEditor {
 public:
  explicit BodyEditor(ptx::Function& function);

  // What is emitted before this call runs once, on entry. `around` emits what stands in an instruction's
  // place, which should include `keep` of it.
  void rewrite(const std::function<void(uint32_t index, const ptx::Instruction&)>& around);

  void keep(const ptx::Instruction& instruction) { function_.body.push_back(instruction); }
  void emit(std::string_view mnemonic, std::vector<ptx::Operand> operands = {});
  // Computes into a new register, which it returns.
  ptx::Operand make(std::string_view mnemonic, ptx::Type type, std::vector<ptx::Operand> sources);

  // A copy of a register of any type in 32-bit words, the lowest first.
  std::vector<ptx::Operand> words_of(ptx::Operand source);
  // A copy of the instruction's guard, to be taken before it runs.
  std::optional<ptx::Operand> guard_of(const ptx::Instruction& instruction);
  ptx::Operand both(const std::optional<ptx::Operand>& first, const ptx::Operand& second);

  // An index from a special register and its extent, such as "tid" and "ntid", with x running fastest.
  ptx::Operand flat_index(std::string_view position, std::string_view extent);

 private:
  ptx::Operand new_register(ptx::Type type);

  ptx::Function& function_;
  std::vector<ptx::Instruction> old_;
  uint32_t location_ = 0;
};

uint32_t count_words(ptx::Type type);

}  // namespace ptxemu::gpu
