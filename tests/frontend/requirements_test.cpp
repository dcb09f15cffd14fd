// Holds the least .version and .target of every form, special register and directive against ptxas.
#include "frontend/forms/requirements.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <map>

#include "frontend/rules.h"
#include "frontend/target.h"
#include "tests/frontend/form_samples.h"
#include "tests/frontend/harness.h"

namespace ptxemu::ptx {
namespace {

using Statements = std::vector<std::string>;

// Each of these has all that those before it have.
constexpr uint32_t kArchitectures[] = {13, 20, 30, 32, 50, 52, 53, 60, 61, 70, 72, 75, 80, 86, 89, 90, 100};
constexpr uint32_t kFirstVersion = 15;
constexpr uint32_t kFirstVersionOfFp8OnSm89 = 81;
constexpr uint32_t kFirstVersionOfSm100 = 86;

std::string text_of(uint32_t version) {
  return std::to_string(version / 10) + "." + std::to_string(version % 10);
}

uint32_t version_before(uint32_t version) {
  while (!is_released(--version)) continue;
  return version;
}

Statements special_register_reads() {
  Statements reads{"mov.pred p, %is_explicit_cluster"};
  for (const char* name : {"tid.x",
                           "ntid.x",
                           "ctaid.x",
                           "nctaid.x",
                           "clusterid.x",
                           "nclusterid.x",
                           "cluster_ctaid.x",
                           "cluster_nctaid.x",
                           "cluster_ctarank",
                           "cluster_nctarank",
                           "laneid",
                           "warpid",
                           "nwarpid",
                           "smid",
                           "nsmid",
                           "lanemask_eq",
                           "lanemask_gt",
                           "clock",
                           "clock_hi",
                           "globaltimer_lo",
                           "globaltimer_hi",
                           "reserved_smem_offset_begin",
                           "reserved_smem_offset_end",
                           "reserved_smem_offset_cap",
                           "reserved_smem_offset_1",
                           "total_smem_size",
                           "aggr_smem_size",
                           "dynamic_smem_size",
                           "envreg3",
                           "pm3",
                           "pm4"})
    reads.push_back(std::string("mov.u32 r, %") + name);
  for (const char* name : {"gridid", "clock64", "globaltimer", "current_graph_exec", "pm0_64"})
    reads.push_back(std::string("mov.u64 d, %") + name);
  return reads;
}

// Those that exist for an H100, or for every later GPU.
std::map<Requirement, Statements> statements_by_requirement(const Workbench& workbench) {
  Statements all = sample_all_forms().statements;
  std::ranges::move(special_register_reads(), std::back_inserter(all));
  Statements existing;
  for (const char* target : {"sm_90a", "sm_100", "sm_60"}) {
    const std::set<size_t> refused = workbench.refused(all, target);
    Statements rest;
    for (size_t i = 0; i < all.size(); ++i) (refused.contains(i) ? rest : existing).push_back(all[i]);
    all = std::move(rest);
  }
  std::map<Requirement, Statements> groups;
  const auto module = parse_or_throw(kernel_of(existing));
  for (size_t i = 0; i < existing.size(); ++i) {
    const Instruction& instruction = module->functions[0].body[i];
    Requirement needed = requirement_of(instruction) | Requirement{kFirstVersion, kArchitectures[0]};
    if (!instruction.operands.empty() && instruction.operands.back().kind == Operand::Kind::Special)
      needed = needed | requirement_of_special_register(instruction.operands.back().name);
    groups[needed].push_back(existing[i]);
  }
  return groups;
}

TEST(Requirements, AreTheLeastThatPtxasTakes) {
  const Workbench workbench;
  const auto expect = [&](bool taken, const Statements& statements, const Target& target, uint32_t version) {
    const std::set<size_t> refused = workbench.refused(statements, target.name(), text_of(version));
    for (size_t i = 0; i < statements.size(); ++i) {
      ASSERT_NE(refused.contains(i), taken)
          << statements[i] << " for " << target.name() << " in " << text_of(version);
    }
    EXPECT_EQ(static_cast<bool>(
                  check_rules(*parse_or_throw(kernel_of(statements, target.name(), text_of(version))))),
              taken)
        << statements.front();
  };
  for (const auto& [needed, statements] : statements_by_requirement(workbench)) {
    const Target target{needed.architecture, needed.specific ? 'a' : '\0'};
    const uint32_t least_for_target = target.architecture == 89
                                          ? kFirstVersionOfFp8OnSm89
                                          : first_version_of(target).value_or(kFirstVersionOfSm100);
    expect(true, statements, target, std::max(needed.version, least_for_target));
    if (needed.version > std::max(least_for_target, kFirstVersion))
      expect(false, statements, target, version_before(needed.version));
    const auto* place = std::ranges::find(kArchitectures, needed.architecture);
    if (place != std::begin(kArchitectures))
      expect(false, statements, {place[needed.specific ? 0 : -1]}, kNewestVersion);
  }
}

bool agree_on(const Workbench& workbench, const std::string& text) {
  bool is_taken = true;
  try {
    workbench.assemble(text);
  } catch (const std::runtime_error&) {
    is_taken = false;
  }
  return is_taken == static_cast<bool>(check_rules(*parse_or_throw(text)));
}

std::string module_of(uint32_t version, const Target& target, const std::string& directives = "") {
  return ".version " + text_of(version) + "\n.target " + target.name() + "\n.entry k " + directives +
         " { exit; }\n";
}

TEST(Requirements, OfTargetsAndVersions) {
  const Workbench workbench;
  for (uint32_t architecture = 20; architecture <= Device{}.architecture; ++architecture) {
    const uint32_t first = first_version_of({architecture}).value_or(0);
    for (const uint32_t version :
         first != 0 ? std::vector{first, version_before(first)} : std::vector{kNewestVersion})
      EXPECT_TRUE(agree_on(workbench, module_of(version, {architecture})))
          << architecture << " in " << version;
  }
  for (uint32_t version = 20; version <= kNewestVersion; ++version)
    EXPECT_TRUE(agree_on(workbench, module_of(version, {20}))) << version;
}

TEST(Requirements, OfDirectives) {
  const Workbench workbench;
  for (const char* directive :
       {".maxntid 32", ".reqntid 32", ".maxnreg 32", ".reqnctapercluster 2", ".explicitcluster",
        ".maxclusterrank 2", ".blocksareclusters .reqntid 32 .reqnctapercluster 2"}) {
    for (const auto& [version, architecture] :
         {std::pair{20U, 20U}, {21, 20}, {90, 89}, {78, 90}, {88, 90}, {90, 90}})
      EXPECT_TRUE(agree_on(workbench, module_of(version, {architecture}, directive)))
          << directive << " in " << version;
  }
}

}  // namespace
}  // namespace ptxemu::ptx
