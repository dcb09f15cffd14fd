// Choosing the semantics of an instruction. Each family has a file, and a table of its opcodes.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "emulator/isa/semantics.h"
#include "frontend/instruction.h"

namespace ptxemu::isa {

// An instruction in search of its semantics, with its operands flattened. A selector takes each flag
// that it honours; one that nobody takes makes the instruction unsupported, so none is ever ignored.
//
// Handlers need not care about guards, `!%p`, `_`, literals, or registers that are wider than the
// instruction's type: lowering sees to those.
class Selection {
 public:
  Selection(const ptx::Instruction& parsed, const OpInfo& flattened) : instruction(parsed), info(flattened) {}

  bool take(std::string_view flag);
  // Takes one of several flags, and returns its index, or -1.
  int take_one_of(std::initializer_list<std::string_view> flags);
  std::string_view untaken_flag() const;  // empty if there is none

  ptx::Type type(size_t index = 0) const {
    return index < instruction.types.size() ? instruction.types[index] : ptx::Type::None;
  }
  size_t results() const { return info.results.size(); }
  size_t sources() const { return info.sources.size(); }

  const ptx::Instruction& instruction;
  const OpInfo& info;

 private:
  uint64_t taken_ = 0;
};

// A selector returns empty semantics for a form that is not its own; other families then get their turn.
struct Row {
  Opcode opcode;
  Semantics (*select)(Selection&);
};
using Family = std::span<const Row>;

Family integer_family();
Family bit_family();
Family comparison_family();  // of integers, and selp
Family movement_family();
Family memory_family();
Family atomic_family();
Family collective_family();
Family control_family();
Family cluster_family();
Family mbarrier_family();
Family async_copy_family();
Family tensor_copy_family();
Family float_vector_family();
Family half_vector_family();
Family float_arithmetic_family();
Family approximate_family();
Family float_comparison_family();
Family conversion_vector_family();
Family conversion_family();
Family video_family();
Family narrow_conversion_family();
Family launch_control_family();

std::string not_supported(const ptx::Instruction& instruction);  // the message
// The semantics of an instruction, or empty ones and the reason.
Semantics select(const ptx::Instruction& instruction, const OpInfo& info, std::string& problem);

// Calls `choose.operator()<T>()` with the C++ integer type of a PTX one of 16 to 64 bits.
template <class Choose>
Semantics for_integer(ptx::Type type, Choose choose) {
  using enum ptx::Type;
  switch (type) {
    case S16: return choose.template operator()<int16_t>();
    case S32: return choose.template operator()<int32_t>();
    case S64: return choose.template operator()<int64_t>();
    case B16:
    case U16: return choose.template operator()<uint16_t>();
    case B32:
    case U32: return choose.template operator()<uint32_t>();
    case B64:
    case U64: return choose.template operator()<uint64_t>();
    default: return {};
  }
}

// The same where only the cell matters, because the low bits of a result depend on no higher ones.
template <class Choose>
Semantics for_cell(ptx::Type type, Choose choose) {
  if (ptx::is_float(type) || ptx::element_of(type) != type || type == ptx::Type::Pred) return {};
  return ptx::bits_of(type) == 64 ? choose.template operator()<uint64_t>()
                                  : choose.template operator()<uint32_t>();
}

}  // namespace ptxemu::isa
