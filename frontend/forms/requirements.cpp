// Each rule is held against ptxas by tests/frontend/requirements_test.cpp.
#include "frontend/forms/requirements.h"

#include <algorithm>
#include <span>
#include <tuple>
#include <utility>
#include <vector>

#include "frontend/text.h"

namespace ptxemu::ptx {
namespace {

// An instruction needs the most of what all the rules that it fits ask for. It fits a rule if it has one of
// its opcodes, and a word of each of its groups:
//   a|b    either modifier                 !a|b   neither
//   >a     as the first type or space      <a     as the second type
// Words in capitals are about the operands: see traits_of().
struct Rule {
  std::string_view opcodes;  // or * for all
  std::string_view groups;
  Requirement requirement;
};

constexpr Rule kRules[] = {
    // The first releases.
    {"suld|sust|suq|txq", "", {15, 10}},
    {"bfe|bfi|bfind|brev|clz|popc|prmt|copysign|testp|cvta|isspacep|ldu|prefetch|prefetchu|sured",
     "",
     {20, 20}},
    {"vadd|vsub|vabsdiff|vmin|vmax|vshl|vshr|vmad|vset", "", {20, 20}},
    {"*", "GENERIC", {20, 20}},
    {"ld|st", "ca|cg|cs|lu|cv|wb|wt", {20, 20}},
    {"bar", "arrive|red", {20, 20}},
    {"membar", "sys", {20, 20}},
    {"vote", "ballot", {20, 20}},
    {"fma", "f32", {20, 20}},
    {"mad", "rn|rz|rm|rp f32", {20, 20}},
    {"add|sub|mul", "rm|rp f32", {10, 20}},
    {"div|rcp|sqrt", "rn|rz|rm|rp f32", {14, 20}},
    {"div|rcp|sqrt", "rz|rm|rp f64", {14, 20}},
    {"rcp", "approx f64", {21, 20}},
    {"rsqrt", "ftz f64", {40, 20}},
    {"mad", "cc", {30, 20}},
    {"madc", "", {30, 20}},
    {"add|addc|sub|subc|mad|madc", "cc u64|s64", {43, 20}},
    {"st", "param|param::func", {10, 20}},
    {"pmevent", "mask", {30, 20}},
    {"vadd2|vsub2|vavrg2|vabsdiff2|vmin2|vmax2|vset2|vadd4|vsub4|vavrg4|vabsdiff4|vmin4|vmax4|vset4",
     "",
     {30, 30}},
    {"shfl", "", {30, 30}},
    {"shf", "", {31, 32}},
    {"ld", "nc", {31, 32}},
    {"cvta|isspacep", "const", {31, 20}},
    {"lop3", "", {43, 50}},
    {"dp2a|dp4a", "", {50, 61}},

    // Textures and surfaces.
    {"tex|tld4|txq|suld|sust|sured|suq", "HANDLE", {31, 20}},
    {"istypep", "", {40, 30}},
    {"tex", "2dms|a2dms", {32, 30}},
    {"tex", "f16|f16x2", {42, 53}},
    {"tex|tld4", "OFFSET_OR_DEPTH", {43, 30}},
    {"tex", "grad cube|acube", {43, 20}},
    {"tld4", "a2d|cube|acube", {43, 30}},
    {"txq", "level", {43, 30}},
    {"txq|suq", "array_size|num_mipmap_levels", {41, 20}},
    {"txq", "num_samples", {41, 30}},
    {"suq", "memory_layout", {42, 20}},
    {"sust", "p a1d|a2d", {41, 30}},
    {"sured", "p b64", {81, 50}},
    {"sured", "min|max u64|s64", {81, 50}},

    // Atomics and the memory model.
    {"atom|red", "f32", {20, 20}},
    {"atom|red", "b64|u64 shared|shared::cta", {20, 20}},
    {"atom|red", "and|or|xor|min|max b64|u64|s64", {31, 32}},
    {"atom|red", "f64", {50, 60}},
    {"atom|red", "cta|gpu|sys", {50, 60}},
    {"atom|red", "f16x2", {62, 60}},
    {"atom|red", "f16|b16", {63, 70}},
    {"atom|red", "bf16|bf16x2", {78, 90}},
    {"atom|red", "v2|v4|v8 !async", {81, 90}},
    {"atom", "b128", {83, 90}},
    {"*", "b128", {83, 70}},
    {"*", "b128 sys", {84, 70}},
    {"*", "weak|relaxed|acquire|release|acq_rel", {60, 70}},
    {"*", "mmio", {82, 70}},
    {"fence", "", {60, 70}},
    {"fence", "proxy", {75, 70}},
    {"membar", "proxy", {75, 60}},
    {"fence", "async|mbarrier_init", {80, 90}},
    {"fence|tensormap", "tensormap::generic", {83, 90}},
    {"fence", "sync_restrict::shared::cta|sync_restrict::shared::cluster", {86, 90}},
    {"*", "L2::64B|L2::128B", {74, 75}},
    {"*", "L2::256B|L2::cache_hint|L2::evict_normal|L2::evict_first|L2::evict_last", {74, 80}},
    {"*", "L1::evict_normal|L1::evict_unchanged|L1::evict_first|L1::evict_last|L1::no_allocate", {74, 70}},
    {"applypriority|discard|createpolicy", "", {74, 80}},
    {"cvta|isspacep", "param|param::entry", {77, 70}},
    {"*", "shared::cta !async", {78, 10}},
    {"cp", "mbarrier shared::cta", {78, 80}},
    {"*", "param::entry|param::func", {83, 10}},
    {"ld|st", "WIDE", {88, 100}},
    {"alloca|stacksave|stackrestore", "", {73, 52}},

    // Warps, barriers and clusters.
    {"barrier|fns|brx", "", {60, 30}},
    {"shfl|vote", "sync", {60, 30}},
    {"bar", "warp", {60, 30}},
    {"match", "", {60, 70}},
    {"activemask", "", {62, 30}},
    {"nanosleep", "", {62, 70}},
    {"redux", "", {70, 80}},
    {"bar|barrier", "cta", {78, 20}},
    {"*", "cluster|shared::cluster", {78, 90}},
    {"barrier", "cluster relaxed|acquire|release", {80, 90}},
    {"mapa|getctarank|griddepcontrol", "", {78, 90}},
    {"elect", "", {80, 90}},
    {"setmaxnreg", "", {80, 90, true}},
    {"redux", "f32", {86, 100, true}},
    {"clusterlaunchcontrol", "", {86, 100}},
    {"clusterlaunchcontrol", "multicast::cluster::all", {86, 100, true}},
    {"multimem", "", {81, 90}},
    {"multimem", "acc::f32", {82, 90}},
    {"multimem", "e4m3|e5m2|e4m3x2|e5m2x2|e4m3x4|e5m2x4", {86, 100, true}},

    // Arithmetic and conversions.
    {"bmsk|szext", "", {76, 70}},
    {"lop3", "and|or", {82, 70}},
    {"add|sub|mul|fma|neg|abs|set|setp", "f16|f16x2", {42, 53}},
    {"neg", "f16|f16x2", {60, 53}},
    {"abs", "f16|f16x2", {65, 53}},
    {"set", "u16|s16|u32|s32 <f16|<f16x2", {65, 53}},
    {"tanh", "", {70, 75}},
    {"ex2", "f16|f16x2", {70, 75}},
    {"min|max", "f16|f16x2|NaN", {70, 80}},
    {"min|max", "xorsign", {72, 86}},
    {"*", "bf16|bf16x2|tf32", {70, 80}},
    {"*", "relu", {70, 80}},
    {"add|sub|mul|set|setp|tanh|ex2", "bf16|bf16x2", {78, 90}},
    {"add|min|max", "u16x2|s16x2", {80, 90}},
    {"min|max", "relu", {80, 90}},
    {"fma", "oob", {81, 90}},
    {"*", "f32x2", {86, 100}},
    {"add|sub|fma", ">f32 <f16|<bf16", {86, 100}},
    {"min|max", "THREE_SOURCES", {88, 100}},
    {"cvt", "pack", {65, 72}},
    {"cvt", "u2|s2|u4|s4", {65, 75}},
    {"cvt", ">f16x2 <f32", {70, 80}},
    {"cvt", "<bf16", {71, 80}},
    {"cvt", "<bf16 !>f32", {78, 90}},
    {"cvt", "<bf16 ftz", {78, 90}},
    {"cvt", ">bf16 !<f32", {78, 90}},
    {"cvt", "tf32 rn|rz", {78, 90}},
    {"cvt", "e4m3x2|e5m2x2", {78, 89}},
    {"cvt", "satfinite !e4m3x2|e5m2x2", {81, 70}},
    {"cvt", "satfinite tf32 rn|rz", {86, 100}},
    {"cvt", "e2m1x2|e2m3x2|e3m2x2|ue8m0x2", {86, 100, true}},
    {"cvt", "rs", {87, 100, true}},

    // Asynchronous copies.
    {"cp|mbarrier", "", {70, 80}},
    {"cp", "PREDICATE", {75, 80}},
    {"mbarrier", "parity", {71, 80}},
    {"mbarrier", "try_wait", {78, 90}},
    {"mbarrier", "cta|cluster", {80, 80}},
    {"mbarrier", "expect_tx|complete_tx|relaxed|shared::cluster", {80, 90}},
    {"mbarrier", "relaxed !expect_tx|complete_tx", {86, 90}},
    {"mbarrier", "relaxed arrive|arrive_drop", {86, 90}},
    {"cp", "bulk", {80, 90}},
    {"prefetch", "tensormap", {80, 90}},
    {"st|red", "async", {81, 90}},
    {"tensormap", "replace", {83, 90, true}},
    {"tensormap", "swizzle_atomicity", {86, 100, true}},
    {"cp", "bulk >shared|>shared::cta", {86, 90}},
    {"cp", "cp_mask|tile::gather4|im2col::w", {86, 100}},
    {"cp", "tile::gather4|im2col::w !>shared::cta", {86, 100, true}},
    {"cp", "tile::scatter4|im2col::w::128|cta_group::1|cta_group::2", {86, 100, true}},
    {"st", "bulk", {86, 100}},
    {"st|red", "async release", {87, 100}},

    // Matrices.
    {"wmma", "", {63, 70}},
    {"wmma", "u8|s8|s32", {63, 72}},
    {"wmma", "m8n8k32|m8n8k128", {63, 75}},
    {"wmma", "f64|m16n16k8", {70, 80}},
    {"mma", "", {64, 70}},
    {"mma", "m16n8k8|m8n8k16|m8n8k32", {65, 75}},
    {"mma", "m8n8k128", {70, 75}},
    {"mma", "f64|m16n8k16|m16n8k32|m16n8k64|m16n8k128|m16n8k256", {70, 80}},
    {"mma|wmma", "and", {71, 80}},
    {"mma", "sp", {71, 80}},
    {"mma", "sp::ordered_metadata", {85, 80}},
    {"mma", "f64 !m8n8k4", {78, 90}},
    {"mma", "e4m3|e5m2", {84, 89}},
    {"mma", "e4m3|e5m2 m16n8k16|>f16", {87, 89}},
    {"mma", "sp::ordered_metadata e4m3|e5m2 >f16", {87, 100, true}},
    {"mma", "kind::f8f6f4", {86, 100, true}},
    {"mma", "e3m2|e2m3|e2m1|block_scale", {87, 100, true}},
    {"ldmatrix", "", {65, 75}},
    {"movmatrix", "", {78, 75}},
    {"stmatrix", "", {78, 90}},
    {"ldmatrix|stmatrix", "!m8n8", {86, 100, true}},
    {"wgmma", "", {80, 90, true}},
    {"wgmma", "sp", {82, 90, true}},
    {"wgmma", "u8 s8", {84, 90, true}},
    {"tcgen05", "", {86, 100, true}},
    {"tcgen05", "kind::mxf4nvf4", {87, 100, true}},
    {"tcgen05", "red|block16|block32", {88, 100, true}},
    {"tcgen05", "block_scale !scale_vec::1X|scale_vec::2X|scale_vec::4X", {88, 100, true}},
};

struct Named {
  std::string_view prefix;
  Requirement requirement;
};

// The first whose prefix fits.
constexpr Named kSpecialRegisters[] = {
    {"laneid", {13}},
    {"warpid", {13}},
    {"smid", {13}},
    {"nwarpid", {20, 20}},
    {"nsmid", {20, 20}},
    {"lanemask", {20, 20}},
    {"clock64", {20, 20}},
    {"clock_hi", {50, 20}},
    {"globaltimer", {31, 30}},
    {"total_smem_size", {41, 20}},
    {"dynamic_smem_size", {41, 20}},
    {"reserved_smem", {76, 80}},
    {"cluster", {78, 90}},
    {"ncluster", {78, 90}},
    {"is_explicit_cluster", {78, 90}},
    {"current_graph_exec", {80, 50}},
    {"aggr_smem_size", {81, 90}},
};

constexpr Named kDirectives[] = {
    {"maxn", {13}},
    {"minnctapersm", {20}},
    {"reqntid", {21}},
    {"noreturn", {64, 30}},
    {"reqnctapercluster", {78, 90}},
    {"explicitcluster", {78, 90}},
    {"maxclusterrank", {78, 90}},
    {"blocksareclusters", {90, 90}},
};

Requirement find_in(std::span<const Named> table, std::string_view name) {
  const auto found =
      std::ranges::find_if(table, [&](const Named& it) { return name.starts_with(it.prefix); });
  return found != table.end() ? found->requirement : Requirement{};
}

// All that rules can ask of an instruction.
std::vector<std::string> traits_of(const Instruction& instruction) {
  std::vector<std::string> traits;
  bool has_space = false;
  for (const std::string_view word : split(instruction.spelling.substr(instruction.opcode.size()), '.')) {
    traits.emplace_back(word);
    if (space_named(word) && !std::exchange(has_space, true)) traits.push_back(">" + std::string(word));
  }
  for (size_t i = 0; i < std::min<size_t>(instruction.types.size(), 2); ++i)
    traits.push_back("><"[i] + std::string(name_of(instruction.types[i])));

  const std::vector<Operand>& operands = instruction.operands;
  const auto address = std::ranges::find(operands, Operand::Kind::Address, &Operand::kind);
  if (address != operands.end() && address->elements.front().kind == Operand::Kind::Register) {
    traits.emplace_back("HANDLE");  // of a texture or a surface, as opposed to its name
    if (!has_space) traits.emplace_back("GENERIC");
  }
  if (std::ranges::count(operands, Type::Pred, &Operand::type) != 0) traits.emplace_back("PREDICATE");
  if (operands.size() == 4) traits.emplace_back("THREE_SOURCES");
  if (operands.size() > (instruction.has("grad") ? 4 : instruction.has("level") ? 3 : 2))
    traits.emplace_back("OFFSET_OR_DEPTH");
  if (!instruction.types.empty() && instruction.vector * bits_of(instruction.type()) > 128)
    traits.emplace_back("WIDE");
  return traits;
}

bool fits(const Rule& rule, std::string_view opcode, std::span<const std::string> traits) {
  if (rule.opcodes != "*" && (rule.opcodes.find(opcode) == std::string_view::npos ||
                              std::ranges::count(split(rule.opcodes, '|'), opcode) == 0))
    return false;
  return std::ranges::all_of(split(rule.groups, ' '), [&](std::string_view group) {
    const bool negated = group.starts_with('!');
    return negated ==
           (std::ranges::find_first_of(traits, split(group.substr(negated ? 1 : 0), '|')) == traits.end());
  });
}

}  // namespace

Requirement operator|(const Requirement& a, const Requirement& b) {
  const Requirement& later =
      std::tie(a.architecture, a.specific) < std::tie(b.architecture, b.specific) ? b : a;
  return {std::max(a.version, b.version), later.architecture, later.specific};
}

Requirement requirement_of(const Instruction& instruction) {
  const std::vector<std::string> traits = traits_of(instruction);
  Requirement all;
  for (const Rule& rule : kRules) {
    if (fits(rule, instruction.opcode, traits)) all = all | rule.requirement;
  }
  return all;
}

Requirement requirement_of_special_register(std::string_view name) {
  if (!name.starts_with("pm")) return find_in(kSpecialRegisters, name);
  return name.ends_with("_64") ? Requirement{40, 50} : name >= "pm4" ? Requirement{30, 20} : Requirement{13};
}

Requirement requirement_of_directive(std::string_view name) { return find_in(kDirectives, name); }

}  // namespace ptxemu::ptx
