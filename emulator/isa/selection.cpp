#include "emulator/isa/selection.h"

#include <fmt/core.h>

#include <array>
#include <vector>

#include "emulator/isa/images.h"
#include "frontend/printer.h"

namespace ptxemu::isa {
namespace {

const auto& rows_by_opcode() {
  static const auto* rows = [] {
    auto* all = new std::array<std::vector<const Row*>, kOpcodes>;
    for (const Family family : {
             integer_family(),
             bit_family(),
             comparison_family(),
             movement_family(),
             memory_family(),
             atomic_family(),
             collective_family(),
             control_family(),
             cluster_family(),
             launch_control_family(),
             mbarrier_family(),
             async_copy_family(),
             tensor_copy_family(),
             // A vector family comes before the general one that takes the forms it leaves.
             float_vector_family(),
             half_vector_family(),
             float_arithmetic_family(),
             approximate_family(),
             float_comparison_family(),
             narrow_conversion_family(),
             conversion_vector_family(),
             conversion_family(),
             video_family(),
             texture_family(),
             surface_family(),
         }) {
      for (const Row& row : family) (*all)[static_cast<size_t>(row.opcode)].push_back(&row);
    }
    return all;  // never destroyed: a program may launch from its own static destructors
  }();
  return *rows;
}

}  // namespace

bool Selection::take(std::string_view flag) {
  for (size_t i = 0; i < instruction.flags.size(); ++i) {
    if (instruction.flags[i] != flag) continue;
    taken_ |= uint64_t{1} << i;
    return true;
  }
  return false;
}

int Selection::take_one_of(std::initializer_list<std::string_view> flags) {
  for (const std::string_view& flag : flags) {
    if (take(flag)) return static_cast<int>(&flag - flags.begin());
  }
  return -1;
}

std::string_view Selection::untaken_flag() const {
  const size_t first = std::countr_one(taken_);
  return first < instruction.flags.size() ? instruction.flags[first] : std::string_view();
}

std::string not_supported(const ptx::Instruction& instruction) {
  return fmt::format("{} is not supported", ptx::print_mnemonic(instruction));
}

Semantics select(const ptx::Instruction& instruction, const OpInfo& info, std::string& problem) {
  std::string_view untaken;
  for (const Row* row : rows_by_opcode()[static_cast<size_t>(info.opcode)]) {
    Selection selection(instruction, info);
    const Semantics semantics = row->select(selection);
    if (!semantics) continue;
    untaken = selection.untaken_flag();
    if (untaken.empty()) return semantics;
  }
  problem = untaken.empty()
                ? not_supported(instruction)
                : fmt::format(".{} is not supported in {}", untaken, ptx::print_mnemonic(instruction));
  return {};
}

}  // namespace ptxemu::isa
