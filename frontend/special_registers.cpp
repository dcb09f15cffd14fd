// PTX ISA, "Special Registers".
#include "frontend/special_registers.h"

#include "frontend/text.h"

namespace ptxemu::ptx {
namespace {

constexpr SpecialRegister kRegisters[] = {
    {"tid", Type::U32, 4},
    {"ntid", Type::U32, 4},
    {"ctaid", Type::U32, 4},
    {"nctaid", Type::U32, 4},
    {"clusterid", Type::U32, 4},
    {"nclusterid", Type::U32, 4},
    {"cluster_ctaid", Type::U32, 4},
    {"cluster_nctaid", Type::U32, 4},
    {"cluster_ctarank"},
    {"cluster_nctarank"},
    {"is_explicit_cluster", Type::Pred},
    {"laneid"},
    {"warpid"},
    {"nwarpid"},
    {"smid"},
    {"nsmid"},
    {"gridid", Type::U64},
    {"lanemask_eq"},
    {"lanemask_le"},
    {"lanemask_lt"},
    {"lanemask_ge"},
    {"lanemask_gt"},
    {"clock"},
    {"clock_hi"},
    {"clock64", Type::U64},
    {"globaltimer", Type::U64},
    {"globaltimer_lo"},
    {"globaltimer_hi"},
    {"reserved_smem_offset_begin", Type::B32},
    {"reserved_smem_offset_end", Type::B32},
    {"reserved_smem_offset_cap", Type::B32},
    {"total_smem_size"},
    {"aggr_smem_size"},
    {"dynamic_smem_size"},
    {"current_graph_exec", Type::U64},
};

struct Numbered {
  std::string_view prefix;
  std::string_view suffix;
  uint32_t count;
  Type type;
};

constexpr Numbered kNumbered[] = {
    {"envreg", "", 32, Type::B32},
    {"pm", "", 8, Type::U32},
    {"pm", "_64", 8, Type::U64},
    {"reserved_smem_offset_", "", 2, Type::B32},
};

}  // namespace

std::optional<SpecialRegister> special_register_named(std::string_view name) {
  for (const SpecialRegister& special : kRegisters) {
    if (special.name == name) return special;
  }
  for (const Numbered& family : kNumbered) {
    if (!name.starts_with(family.prefix)) continue;
    std::string_view digits = name.substr(family.prefix.size());
    if (!digits.ends_with(family.suffix)) continue;
    digits.remove_suffix(family.suffix.size());
    const bool padded = digits.size() > 1 && digits.front() == '0';
    if (!padded && to_number(digits).value_or(family.count) < family.count) {
      return SpecialRegister{intern(name), family.type};
    }
  }
  return std::nullopt;
}

}  // namespace ptxemu::ptx
