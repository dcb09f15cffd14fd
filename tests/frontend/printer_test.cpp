#include "frontend/printer.h"

#include <elf.h>
#include <gtest/gtest.h>

#include <cstring>
#include <map>

#include "frontend/source_map.h"
#include "tests/frontend/harness.h"

namespace ptxemu::ptx {
namespace {

template <class T>
T read_at(const std::string& bytes, size_t offset) {
  T value;
  std::memcpy(&value, bytes.substr(offset, sizeof value).data(), sizeof value);
  return value;
}

// The sections of a cubin that hold instructions or initial values.
std::map<std::string, std::string> code_and_data(const std::string& cubin) {
  const auto header = read_at<Elf64_Ehdr>(cubin, 0);
  const auto section = [&](size_t i) {
    return read_at<Elf64_Shdr>(cubin, header.e_shoff + i * header.e_shentsize);
  };
  std::map<std::string, std::string> sections;
  for (size_t i = 0; i < header.e_shnum; ++i) {
    const std::string name = &cubin.at(section(header.e_shstrndx).sh_offset + section(i).sh_name);
    if (name.starts_with(".text.") || name == ".nv.global.init" || name == ".nv.constant3") {
      sections[name] = cubin.substr(section(i).sh_offset, section(i).sh_size);
    }
  }
  return sections;
}

std::map<std::string, std::vector<std::vector<SourceFrame>>> all_stacks(const Module& module) {
  std::map<std::string, std::vector<std::vector<SourceFrame>>> stacks;
  for (const Function& function : module.functions) {
    for (const Instruction& instruction : function.body) {
      stacks[function.name].push_back(inline_stack(module, function, instruction));
    }
  }
  return stacks;
}

void check_round_trip(const std::string& text, const std::string& ptxas_options) {
  const auto module = parse_or_throw(text);
  EXPECT_EQ(problems_of(*module), "");
  const std::string printed = print_module(*module);
  const auto reparsed = parse_or_throw(printed);
  EXPECT_TRUE(print_module(*reparsed) == printed);
  EXPECT_TRUE(all_stacks(*reparsed) == all_stacks(*module));

  const Workbench workbench;
  const auto expected = code_and_data(workbench.assemble(text, ptxas_options));
  auto actual = code_and_data(workbench.assemble(printed, ptxas_options));
  ASSERT_FALSE(expected.empty());
  EXPECT_EQ(actual.size(), expected.size());
  for (const auto& [name, bytes] : expected) EXPECT_TRUE(actual[name] == bytes) << name << " differs";
}

void check_program(const std::string& name, const std::string& nvcc_options,
                   const std::string& ptxas_options) {
  const Workbench workbench;
  workbench.nvcc("-ptx -arch=sm_90 -o out.ptx '" TEST_DATA "/programs/" + name + "' " + nvcc_options);
  check_round_trip(workbench.read("out.ptx"), ptxas_options);
}

TEST(RoundTrip, Grammar) { check_round_trip(contents_of(TEST_DATA "/modules/grammar.ptx"), ""); }
TEST(RoundTrip, Optimized) { check_program("language.cu", "", ""); }
TEST(RoundTrip, Debug) { check_program("language.cu", "-G", "-g"); }
TEST(RoundTrip, Relocatable) { check_program("language.cu", "-rdc=true -lineinfo", "-c"); }
TEST(RoundTrip, Libraries) { check_program("libraries.cu", "-lineinfo", "-lineinfo"); }

TEST(Printer, GivesAnInstructionAsItWasWritten) {
  for (const char* text :
       {"@!p ld.volatile.shared::cta.v2.u32 {r, _}, [s+-8]", "setp.lt.and.f32 p|q, r, 0f3F800000, !q",
        "cp.async.bulk.global.shared::cta.bulk_group [d], [r+0], 16", "mov.u32 r, %ntid.y",
        "vmad.s32.s32.u32.sat r, -r.h0, r.b1, r", "mov.u64 d, g+4", "add.s32 r, v.z, -1", "ret"}) {
    const auto module = parse_or_throw(kernel_of({text}));
    const Function& kernel = module->functions[0];
    EXPECT_EQ(print_instruction(*module, kernel, kernel.body[0]), text);
  }
}

}  // namespace
}  // namespace ptxemu::ptx
