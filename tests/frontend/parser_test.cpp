#include "frontend/parser.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <cstring>
#include <random>

#include "frontend/printer.h"
#include "tests/frontend/harness.h"

namespace ptxemu::ptx {
namespace {

using testing::ElementsAre;
using testing::EndsWith;

std::string grammar() { return contents_of(TEST_DATA "/modules/grammar.ptx"); }

template <class T>
const T& named(const std::vector<T>& items, std::string_view name) {
  return items.at(std::ranges::find(items, name, &T::name) - items.begin());
}

template <class T>
std::vector<T> items_of(const Variable& variable) {
  std::vector<T> items(variable.initializer.size() / sizeof(T));
  std::memcpy(items.data(), variable.initializer.data(), variable.initializer.size());
  return items;
}

std::string repeat(const std::string& text, size_t count) {
  std::string repeated;
  while (count-- > 0) repeated += text;
  return repeated;
}

TEST(Parser, ErrorsHaveALineAndAColumn) {
  for (const Example& example : read_examples("errors.txt")) {
    EXPECT_EQ(error_of(kPreamble + example.input), "4:" + example.expected) << example.input;
  }
  EXPECT_EQ(error_of(""), "1:1: expected .version, which starts every PTX module, found the end of the file");
  EXPECT_EQ(error_of(".version 9.0\n/*\n*/ \x1b"), "3:4: '\\x1b' cannot appear in PTX");
}

TEST(Parser, ReadsWindowsText) {
  std::string text = "\xEF\xBB\xBF";
  for (const char c : grammar()) text += c == '\n' ? "\r\n" : std::string(1, c);
  EXPECT_EQ(print_module(*parse_or_throw(text)), print_module(*parse_or_throw(grammar())));
}

TEST(Parser, ReadsVariables) {
  const auto module = parse_or_throw(grammar());
  const Variable& counts = named(module->variables, "counts");
  EXPECT_TRUE(counts.managed);
  EXPECT_EQ(counts.bytes, 24);
  EXPECT_EQ(counts.alignment, 16);
  EXPECT_THAT(items_of<uint32_t>(counts), ElementsAre(1, 2, 3, 4));
  EXPECT_THAT(items_of<float>(named(module->variables, "weights")), ElementsAre(0.5F, 10.0F, 3.14159274F));
  EXPECT_EQ(named(module->variables, "weights").bytes, 12);
  EXPECT_EQ(named(module->variables, "pairs").alignment, 4);
  EXPECT_EQ(named(module->variables, "dynamic").bytes, 0);
  EXPECT_EQ(named(module->variables, "second").linkage, Linkage::Visible);
  EXPECT_EQ(parse_or_throw(kPreamble + std::string(".global .u32 x<3>;"))->variables.at(2).name, "x2");
}

TEST(Parser, ReadsAddressesInInitializers) {
  const auto module = parse_or_throw(grammar());
  const std::vector<Relocation>& pointers = named(module->variables, "pointers").relocations;
  ASSERT_EQ(pointers.size(), 3);
  EXPECT_TRUE(pointers[0].generic);
  EXPECT_EQ(pointers[0].target.value, 4);
  EXPECT_FALSE(pointers[1].generic);
  EXPECT_EQ(pointers[2].offset, 16);
  EXPECT_EQ(module->functions[pointers[2].target.index].name, "add_two");

  const Variable& packed = named(module->variables, "packed");
  EXPECT_THAT(packed.initializer, ElementsAre(7, 0, 0x12));
  ASSERT_EQ(packed.relocations.size(), 1);
  EXPECT_EQ(packed.relocations[0].bytes, 1);
  EXPECT_EQ(packed.relocations[0].first_byte, 1);
  EXPECT_EQ(packed.relocations[0].target.value, 8);
}

TEST(Parser, InitializersHaveTheBytesThatPtxasGives) {
  for (const char* declaration : {
           ".u64 x[] = {1 + 2 * 3, (1 + 2) * 3, 010, 0b101, 0xFFU, -7 / 2, -7U / 2, -7 % 5, 1 << 63, 1 << "
           "65, -8 >> 1, "
           "~0 >> 60, (.s64) ~0 >> 60, -1 < 0, -1 < 0U, (-1 & -1) < 0, 6 & 3 | 8 ^ 1, !5, 2 && 0 || 3, "
           "0 ? 1 : 2 ? 3 : 4, 1.5 < 2.0, WARP_SZ}",
           ".f32 x[] = {0.1, 1e-40, -1.0 / 3.0, 0d3FF0000010000001, 0f7FC00001, 3.}",
           ".f64 x[] = {0.1, 1.0 / 3.0 + 2.5e3, 0f3F800000, -0.0}",
           ".u16 x[3][2] = {{0x1111}, {0x2222}, {0x3333, -2}}",
       }) {
    const std::string text = kPreamble + std::string(".global ") + declaration + ";";
    const auto module = parse_or_throw(text);
    const std::vector<uint8_t>& bytes = module->variables[0].initializer;
    ASSERT_GE(bytes.size(), 8);
    EXPECT_NE(Workbench().assemble(text).find(std::string(bytes.begin(), bytes.end())), std::string::npos)
        << declaration;
  }
}

TEST(Parser, InnerNamesHideOuterOnes) {
  const auto module = parse_or_throw(kernel_of({
      ".reg .b32 %r<9>; mov.b32 %r1, %r5",
      "{ .reg .b32 %r<2>; .reg .b32 g; mov.b32 %r1, %r5; mov.b32 g, 0; { .reg .b32 %r5; mov.b32 %r1, %r5; } }"
      "mov.b32 %r1, g",
  }));
  const std::vector<Instruction>& body = module->functions[0].body;
  const auto index = [&](size_t instruction, size_t operand) {
    return body[instruction].operands[operand].index;
  };
  EXPECT_NE(index(1, 0), index(0, 0));
  EXPECT_EQ(index(1, 1), index(0, 1));
  EXPECT_EQ(body[2].operands[0].kind, Operand::Kind::Register);
  EXPECT_EQ(index(3, 0), index(1, 0));
  EXPECT_NE(index(3, 1), index(0, 1));
  EXPECT_EQ(index(4, 0), index(0, 0));
  EXPECT_EQ(body[4].operands[1].kind, Operand::Kind::ModuleVariable);
}

TEST(Parser, ABranchGoesToTheInnermostLabelEvenIfThatComesLater) {
  const auto module = parse_or_throw(kernel_of({"L: { bra L; bra M; L: bra L; } bra L; M: ret"}));
  const Function& kernel = module->functions[0];
  std::vector<uint32_t> targets;
  for (size_t i = 0; i < 4; ++i)
    targets.push_back(kernel.labels[kernel.body[i].operands[0].index].instruction);
  EXPECT_THAT(targets, ElementsAre(2, 4, 2, 0));
}

TEST(Parser, ListsOnlyTheRegistersInUse) {
  const auto module =
      parse_or_throw(kernel_of({".reg .b32 %r<4000000000>", "add.u32 %r3999999999, %r7, %r7"}));
  EXPECT_EQ(module->functions[0].registers.size(), 2);
}

TEST(Parser, ReadsAFunctionsHeader) {
  const auto module = parse_or_throw(grammar());
  const Function& kernel = named(module->functions, "corners");
  EXPECT_THAT(kernel.directives.at("maxntid"), ElementsAre(64, 2));
  ASSERT_EQ(kernel.parameters.size(), 2);
  EXPECT_EQ(kernel.variables[kernel.parameters[0].index].alignment, 8);
  EXPECT_EQ(kernel.variables[kernel.parameters[0].index].pointee->alignment, 16);
  EXPECT_EQ(kernel.variables[kernel.parameters[1].index].bytes, 16);
  EXPECT_EQ(kernel.body[kernel.pragmas.at(0).instruction].opcode, "add");
  EXPECT_TRUE(named(module->functions, "stop").directives.contains("noreturn"));
}

TEST(Parser, ADeclarationAndItsDefinitionAreOne) {
  const auto module =
      parse_or_throw(kPreamble + std::string(".func f(.param .b32 x); .func alias(.param .b32 x);"
                                             ".entry k() { call alias, (1); }"
                                             ".func f(.param .b32 y) { call f, (2); }"
                                             ".alias alias, f;"));
  ASSERT_EQ(module->functions.size(), 3);
  EXPECT_TRUE(module->functions[0].defined);
  EXPECT_EQ(module->functions[0].variables[0].name, "y");
  EXPECT_EQ(module->functions[1].alias_of, 0);
  EXPECT_EQ(module->functions[2].body[0].operands[0].index, 0);
}

TEST(Parser, AFunctionMayBeDeclaredInsideABlock) {
  const auto module = parse_or_throw(kernel_of({"{ .func f(); call f; } ret"}) + ".func f() {}");
  ASSERT_EQ(module->functions.size(), 2);
  EXPECT_TRUE(module->functions[module->functions[0].body[0].operands[0].index].defined);
}

TEST(Parser, KeepsDebugSections) {
  const auto module = parse_or_throw(
      kPreamble + std::string(".section .debug_info { .b32 end-start start: .b8 1, -1 .b16 0x302 "
                              ".b64 .debug_loc+4 end: }"));
  const Section& section = module->sections.at(0);
  EXPECT_THAT(section.data, ElementsAre(0, 0, 0, 0, 1, 255, 2, 3, 0, 0, 0, 0, 0, 0, 0, 0));
  EXPECT_EQ(named(section.labels, "start").offset, 4);
  EXPECT_EQ(named(section.labels, "end").offset, 16);
  EXPECT_EQ(section.references.at(0).minus, "start");
  EXPECT_EQ(section.references.at(1).symbol, ".debug_loc");
  EXPECT_EQ(section.references.at(1).addend, 4);
}

TEST(Parser, LimitsNesting) {
  constexpr size_t kDeep = 100000;
  const std::string start = kPreamble;
  EXPECT_THAT(error_of(start + ".entry k() " + repeat("{", kDeep)), EndsWith("blocks are nested too deeply"));
  EXPECT_THAT(error_of(start + ".global .b8 x" + repeat("[1]", kDeep)), EndsWith("too many dimensions"));
  for (const char* opener : {"(", "-", "1?1:", "(.s64)"}) {
    EXPECT_THAT(error_of(start + ".global .u32 x = " + repeat(opener, kDeep)), EndsWith("nested too deeply"));
  }
  EXPECT_THAT(error_of(kernel_of({"add" + repeat(".sat", kDeep)})), EndsWith("name is too long"));
}

// Whatever still parses must also print as something that parses.
TEST(Parser, SurvivesDamage) {
  const std::string original = grammar();
  std::mt19937 random(1);
  size_t parsed = 0;
  for (int trial = 0; trial < 3000; ++trial) {
    std::string text = original;
    const size_t at = random() % text.size();
    const std::string piece = original.substr(random() % original.size(), random() % 12);
    text.replace(at, trial % 10 == 0 ? text.size() : random() % 12, piece);
    const auto module = parse_module("damaged.ptx", text);
    if (!module) {
      EXPECT_TRUE(module.error().where.has_value());
      continue;
    }
    ++parsed;
    EXPECT_EQ(error_of(print_module(**module)), "no error") << text;
  }
  EXPECT_GT(parsed, 0);
}

}  // namespace
}  // namespace ptxemu::ptx
