// The table of forms and the verifier, against examples and against ptxas.
#include <gmock/gmock.h>

#include <array>

#include "frontend/printer.h"
#include "frontend/verifier.h"
#include "tests/frontend/harness.h"

namespace ptxemu::ptx {
namespace {

using Kind = Operand::Kind;
using testing::ElementsAre;

Instruction parse_instruction(const std::string& text) {
  return parse_or_throw(kernel_of({text}))->functions.front().body.back();
}

std::string describe(const Operand& operand) {
  if (operand.elements.empty()) {
    const char* mark = operand.access == Access::Write ? "=" : operand.access == Access::ReadWrite ? "+" : "";
    return mark + std::string(name_of(operand.type));
  }
  if (operand.kind == Kind::Pair) return describe(operand.elements[0]) + "|" + describe(operand.elements[1]);
  std::string text;
  for (const Operand& element : operand.elements) text += (text.empty() ? "" : " ") + describe(element);
  return operand.kind == Kind::Address ? "[" + text + "]" : "{" + text + "}";
}

std::string describe(const Instruction& instruction) {
  if (instruction.form == nullptr) return instruction.problem;
  std::string text;
  for (const Operand& operand : instruction.operands) text += (text.empty() ? "" : " ") + describe(operand);
  return text.empty() ? "none" : text;
}

void check_examples(const std::string& file, bool valid) {
  std::vector<std::string> statements;
  for (const Example& example : read_examples(file)) {
    const Instruction instruction = parse_instruction(example.input);
    EXPECT_EQ(describe(instruction), example.expected) << example.input;
    EXPECT_EQ(instruction.problem.empty(), valid) << example.input;
    statements.push_back(example.input);
  }
  const std::set<size_t> refused = Workbench().refused(statements, "sm_90a");
  for (size_t i = 0; i < statements.size(); ++i)
    EXPECT_NE(refused.contains(i), valid) << "ptxas: " << statements[i];
}

TEST(Instruction, OperandsGetTheirAccessAndType) { check_examples("operand_types.txt", true); }

TEST(Instruction, OneThatFitsNoFormSaysWhy) { check_examples("problems.txt", false); }

TEST(Instruction, AnUnknownOneDoesNotStopTheModule) {
  const auto module = parse_or_throw(kernel_of({"frob.x r, [d]", "ret"}));
  EXPECT_EQ(problems_of(*module), "frob.x r, [d]: frob is not an instruction of PTX 9.0\n");
  EXPECT_EQ(module->functions[0].body.size(), 2);
}

TEST(Instruction, EachModifierLandsInOneField) {
  const Instruction load = parse_instruction("@!p ld.relaxed.gpu.shared::cta.v2.u16 {h, h}, [r+6]");
  EXPECT_EQ(load.opcode, "ld");
  EXPECT_EQ(load.space, Space::Shared);
  EXPECT_EQ(load.vector, 2);
  EXPECT_THAT(load.types, ElementsAre(Type::U16));
  EXPECT_THAT(load.flags, ElementsAre("relaxed", "gpu"));
  EXPECT_TRUE(load.guard->negated);
  EXPECT_EQ(load.operands[1].value, 6);
  EXPECT_EQ(load.operands[1].elements[0].value, 0);

  EXPECT_EQ(parse_instruction("setp.lo.u32 p, r, r").comparison, Comparison::Lo);
  EXPECT_THAT(parse_instruction("mul.lo.u32 r, r, r").flags, ElementsAre("lo"));
  EXPECT_EQ(parse_instruction("cvt.rmi.s32.f64 r, d").rounding, Rounding::Rmi);
  EXPECT_THAT(parse_instruction("cp.async.ca.shared.global [r], [d], 4").flags,
              ElementsAre("async", "ca", "global"));
}

TEST(Instruction, ImmediatesStayAsWritten) {
  const Instruction fma = parse_instruction("fma.rn.f32 r, 0f3F800000, -0.5, 0d4000000000000000");
  EXPECT_EQ(fma.operands[1].kind, Kind::Float32);
  EXPECT_EQ(fma.operands[1].value, 0x3F800000);
  EXPECT_EQ(fma.operands[2].kind, Kind::Float64);
  EXPECT_EQ(fma.operands[2].value, 0xBFE0000000000000);
  EXPECT_EQ(parse_instruction("mov.u32 r, WARP_SZ - 1").operands[1].value, 31);
}

TEST(Instruction, AnArrayElementIsAnOffsetInBytes) {
  EXPECT_EQ(parse_instruction("ld.global.u32 r, g[3]").operands[1].value, 12);
  EXPECT_EQ(parse_instruction("mov.u64 d, g[3]").operands[1].value, 12);
}

TEST(Instruction, ArithmeticInAnOperandBecomesInstructions) {
  const auto module = parse_or_throw(kernel_of({"ld.global.u32 r, g[r+1]"}));
  const Function& kernel = module->functions[0];
  std::vector<std::string> lines;
  for (const Instruction& instruction : kernel.body)
    lines.push_back(print_instruction(*module, kernel, instruction));
  EXPECT_THAT(lines,
              ElementsAre("add.u32 %operand, r, 1", "cvt.u64.u32 %operand, %operand", "mov.u64 %operand, g",
                          "mad.lo.u64 %operand, %operand, 4, %operand", "ld.global.u32 r, [%operand]"));
  EXPECT_EQ(problems_of(*module), "");
  EXPECT_EQ(kernel.body[3].operands[1].index, kernel.body[1].operands[0].index);
  EXPECT_EQ(kernel.body[3].operands[3].index, kernel.body[2].operands[0].index);
}

TEST(Instruction, CanBeChangedPrintedAndVerifiedAgain) {
  const auto module = parse_or_throw(kernel_of({"add.rn.ftz.f32 r, r, r"}));
  const Function& kernel = module->functions[0];
  Instruction add = kernel.body[0];
  add.rounding = Rounding::Rz;
  add.flags = {"sat"};
  verify(*module, kernel, add);
  EXPECT_EQ(print_mnemonic(add), "add.rz.sat.f32");
  EXPECT_NE(add.form, nullptr);

  add.opcode = "fma";
  verify(*module, kernel, add);
  EXPECT_EQ(add.form, nullptr);
  EXPECT_EQ(add.problem, "fma.rz.sat.f32 takes 4 operands, not 3");
}

TEST(Call, MustMatchTheCallee) {
  const auto problem_of = [](const std::string& call) {
    const auto module = parse_or_throw(std::string(kPreamble) +
                                       ".func (.param .b32 y) f(.param .b64 x); .entry k() { .reg .b32 r; "
                                       ".reg .b64 d; .param .b32 w; .param .b8 big[16];"
                                       "P: .callprototype _ (.reg .b32 _); T: .calltargets f;" +
                                       call + "; }");
    return describe(module->functions[1].body[0]);
  };
  EXPECT_EQ(problem_of("call (w), f, (d)"), "{=b32} u64 {b64}");
  EXPECT_EQ(problem_of("call (r), d, (5), T"), "{=b32} b64 {b64} ");
  EXPECT_EQ(problem_of("call d, (r), P"), "b64 {b32} ");
  EXPECT_EQ(problem_of("call f, (d)"), "the callee has 1 result, not 0");
  EXPECT_EQ(problem_of("call (w), f, (big)"), "argument 1 of the call has 16 bytes, where 8 are declared");
  EXPECT_EQ(problem_of("call (1), f, (d)"), "result 1 of the call must be a register or a .param variable");
  EXPECT_EQ(problem_of("call k"), "a kernel cannot be called");
  EXPECT_THAT(problem_of("call d, (r)"), testing::StartsWith("an indirect call needs a .callprototype"));
}

}  // namespace
}  // namespace ptxemu::ptx
