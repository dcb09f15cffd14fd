#include "emulator/lower/constants.h"

#include <cstring>
#include <string_view>

#include "emulator/common/address_map.h"
#include "emulator/common/float_format.h"
#include "frontend/special_registers.h"
#include "numerics/convert.h"

namespace ptxemu {
namespace {

using Kind = ptx::Operand::Kind;

struct SpecialCell {
  std::string_view name;
  Bank bank;
  uint32_t cell;
};

constexpr SpecialCell kSpecialCells[] = {
    {"tid", Bank::Warp, kTid},
    {"laneid", Bank::Warp, kLaneId},
    {"warpid", Bank::Warp, kWarpId},
    {"lanemask_eq", Bank::Warp, kLanemaskEq},
    {"lanemask_le", Bank::Warp, kLanemaskLe},
    {"lanemask_lt", Bank::Warp, kLanemaskLt},
    {"lanemask_ge", Bank::Warp, kLanemaskGe},
    {"lanemask_gt", Bank::Warp, kLanemaskGt},
    {"ctaid", Bank::Cta, kCtaid},
    {"clusterid", Bank::Cta, kClusterid},
    {"cluster_ctaid", Bank::Cta, kClusterCtaid},
    {"cluster_ctarank", Bank::Cta, kClusterCtarank},
    {"smid", Bank::Cta, kSmid},
    {"ntid", Bank::Launch, kNtid},
    {"nctaid", Bank::Launch, kNctaid},
    {"nclusterid", Bank::Launch, kNclusterid},
    {"cluster_nctaid", Bank::Launch, kClusterNctaid},
    {"cluster_nctarank", Bank::Launch, kClusterNctarank},
    {"is_explicit_cluster", Bank::Launch, kIsExplicitCluster},
    {"aggr_smem_size", Bank::Launch, kAggregateSharedSize},
    {"envreg1", Bank::Launch, kWorkspaceHigh},
    {"envreg2", Bank::Launch, kWorkspaceLow},
    {"dynamic_smem_size", Bank::Launch, kDynamicSharedSize},
    {"total_smem_size", Bank::Launch, kTotalSharedSize},
    {"gridid", Bank::Launch, kGridId},
};

constexpr std::pair<std::string_view, uint32_t> kFixedSpecials[] = {
    {"reserved_smem_offset_begin", 0},
    {"reserved_smem_offset_end", kGroupScratchBytes},
    {"reserved_smem_offset_cap", kReservedSharedBytes},
};

}  // namespace

Value Constants::literal(ptx::Type type, uint64_t bits) {
  const Width width = width_of(type);
  bits = width == Width::Predicate ? (bits != 0 ? UINT32_MAX : 0) : bits & low_bits(32 * cells_of(width));
  const auto [entry, fresh] = literals_.try_emplace({width, bits}, Bank::Literal, program_.literals.size());
  if (fresh) {
    Lanes<uint64_t> lanes;
    lanes.fill(width == Width::Double ? bits : bits << 32 | bits);
    program_.literals.resize(program_.literals.size() + cells_of(width));
    std::memcpy(program_.literals[entry->second.cell()].data(), lanes.data(), cells_of(width) * sizeof(Cell));
  }
  return {.slot = entry->second, .width = width, .type = type, .literal = bits};
}

Value Constants::literal(const ptx::Operand& number) {
  uint64_t bits = number.value;
  if (number.kind != Kind::Integer) {
    const numerics::Format from = number.kind == Kind::Float32 ? numerics::kF32 : numerics::kF64;
    const bool fits = ptx::bits_of(number.type) == static_cast<unsigned>(from.width());
    const numerics::Format to = ptx::is_float(number.type)        ? FloatLayout(number.type).format
                                : ptx::bits_of(number.type) == 64 ? numerics::kF64
                                                                  : numerics::kF32;
    if (!fits) bits = numerics::convert(to, from, bits);
  }
  Value value = literal(number.type, bits);
  value.operand = &number;
  return value;
}

Value Constants::argument(uint32_t offset, ptx::Type type, Width width) {
  const auto [entry, fresh] =
      arguments_.try_emplace({offset, type, width}, Bank::Launch, program_.launch_cells);
  const Value value{entry->second, width, type};
  if (fresh) {
    program_.launch_cells += cells_of(width);
    program_.argument_cells.push_back({value, offset});
  }
  return value;
}

Value Constants::shared_address(ptx::Type type, uint64_t address) {
  const Width width = width_of(type);
  const auto [entry, fresh] = shared_addresses_.try_emplace({width, address}, Bank::Cta, program_.cta_cells);
  const Value value{entry->second, width, type};
  if (fresh) {
    program_.cta_cells += cells_of(width);
    program_.shared_address_cells.push_back({value, address});
  }
  return value;
}

std::optional<Value> Constants::special(const ptx::Operand& operand) {
  const ptx::Type type = ptx::special_register_named(operand.name)->type;
  std::optional<Value> value;
  for (const auto& [name, bank, cell] : kSpecialCells) {
    if (name != operand.name) continue;
    const uint32_t component = std::max<int>(operand.component, 0);
    value = component == 3 ? literal(type, 0) : Value{{bank, cell + component}, width_of(type), type};
  }
  for (const auto& [name, bits] : kFixedSpecials) {
    if (name == operand.name) value = literal(type, bits);
  }
  if (operand.name == "nsmid") value = literal(type, program_.gpu->multiprocessors);
  if (operand.name == "nwarpid") value = literal(type, program_.gpu->threads_per_sm / kWarpSize);
  if (operand.name == "reserved_smem_offset_0" || operand.name == "reserved_smem_offset_1") {
    program_.shared.uses_reserved = true;
    value = shared_address(type, 0);
  }
  // The driver has put nothing else there that a program could use.
  if (!value && operand.name.starts_with("envreg")) value = literal(type, 0);
  if (value) value->operand = &operand;
  return value;
}

}  // namespace ptxemu
