#include "tests/fuse/rewrite.h"

#include <fmt/ranges.h>

#include <stdexcept>

#include "frontend/parser.h"
#include "frontend/printer.h"

namespace ptxemu::test {
namespace {

constexpr uint32_t kInstructionsBefore = 6;
constexpr uint32_t kInstructionsAfter = 3;

constexpr std::string_view kKernel = R"(
.version 9.0
.target sm_90
.address_size 64
.const .b{0} table[4];
.func helper() {{ ret; }}
.entry test(.param .b{0} scalar, .param .u64 pointer) {{
  .reg .b{0} a, b, c, d, e, f, k, t, u, v, w, x, y, z;
  .reg .b32 j, n;
  .reg .b64 address;
  .reg .pred p, q, r;
  ld.param.b{0} k, [scalar];
  ld.param.u64 address, [pointer];
  ld.global.b{0} a, [address];
  ld.global.b{0} b, [address + 8];
  ld.global.b{0} c, [address + 16];
  ld.global.b{0} d, [address + 24];
  {1}
  st.global.b{0} [address], x;
  st.global.b{0} [address + 8], y;
  st.global.b{0} [address + 16], z;
}})";

}  // namespace

Rewritten::Rewritten(const std::string& code, unsigned bits,
                     std::vector<InstructionOrigin> (*pass)(ptx::Function&)) {
  auto parsed = ptx::parse_module("test.ptx", fmt::format(kKernel, bits, code));
  if (!parsed) throw std::invalid_argument(parsed.error().message);
  module_ = *parsed;
  function_ = module_->functions.back();
  const size_t old_registers = function_.registers.size();
  const size_t old_labels = function_.labels.size();
  origins_ = pass(function_);

  if (origins_.size() != function_.body.size()) throw std::logic_error("an instruction has no origin");
  for (const ptx::Instruction& instruction : function_.body) {
    if (instruction.form == nullptr) throw std::logic_error(instruction.problem);
  }
  int glue = 0;
  for (size_t i = old_registers; i < function_.registers.size(); ++i)
    function_.registers[i].name = fmt::format("g{}", glue++);
  for (size_t i = old_labels; i < function_.labels.size(); ++i)
    function_.labels[i].name = fmt::format("g{}", glue++);
}

bool Rewritten::is_in_code(size_t index) const {
  const uint32_t old = origins_[index].instruction;
  return old >= kInstructionsBefore && old < module_->functions.back().body.size() - kInstructionsAfter;
}

std::string Rewritten::text() const {
  std::vector<std::string> parts;
  for (size_t index = 0; index < origins_.size(); ++index) {
    for (const ptx::Label& label : function_.labels) {
      if (label.instruction == index) parts.push_back(label.name + ":");
    }
    if (is_in_code(index))
      parts.push_back(print_instruction(*module_, function_, function_.body[index]) + ";");
  }
  return fmt::to_string(fmt::join(parts, " "));
}

std::string Rewritten::fusions() const {
  const ptx::Function& old = module_->functions.back();
  const auto result_of = [&](uint32_t index) {
    return print_operand(*module_, old, old.body[index].operands[0]);
  };
  std::vector<std::string> parts;
  for (const InstructionOrigin& origin : origins_) {
    if (origin.fused_with)
      parts.push_back(result_of(origin.instruction) + "<" + result_of(*origin.fused_with));
  }
  return fmt::to_string(fmt::join(parts, " "));
}

std::string Rewritten::origins() const {
  std::vector<std::string> parts;
  for (size_t index = 0; index < origins_.size(); ++index) {
    if (!is_in_code(index)) continue;
    parts.push_back(fmt::format("{}{}", origins_[index].instruction - kInstructionsBefore,
                                origins_[index].glue ? "g" : ""));
  }
  return fmt::to_string(fmt::join(parts, " "));
}

}  // namespace ptxemu::test
