#include "emulator/isa/selection.h"

#include <fmt/core.h>

#include <unordered_map>
#include <vector>

#include "emulator/isa/images.h"
#include "frontend/printer.h"

namespace ptxemu::isa {
namespace {

const auto& rows_by_opcode() {
  static const auto* rows = [] {
    auto* all = new std::unordered_map<std::string_view, std::vector<const Row*>>;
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
             mbarrier_family(),
             async_copy_family(),
             tensor_copy_family(),
             // A vector family comes before the general one that takes the forms it leaves.
             float_vector_family(),
             half_vector_family(),
             float_arithmetic_family(),
             approximate_family(),
             float_comparison_family(),
             conversion_vector_family(),
             conversion_family(),
             video_family(),
             texture_family(),
             surface_family(),
         }) {
      for (const Row& row : family) (*all)[row.opcode].push_back(&row);
    }
    return all;  // never destroyed: a program may launch from its own static destructors
  }();
  return *rows;
}

}  // namespace

bool Request::take(std::string_view flag) {
  for (size_t i = 0; i < instruction.flags.size(); ++i) {
    if (instruction.flags[i] != flag) continue;
    taken_ |= uint64_t{1} << i;
    return true;
  }
  return false;
}

int Request::take_one_of(std::initializer_list<std::string_view> flags) {
  for (const std::string_view& flag : flags) {
    if (take(flag)) return static_cast<int>(&flag - flags.begin());
  }
  return -1;
}

std::string_view Request::untaken_flag() const {
  const size_t first = std::countr_one(taken_);
  return first < instruction.flags.size() ? instruction.flags[first] : std::string_view();
}

Semantics select(const ptx::Instruction& instruction, const OpInfo& info, std::string& problem) {
  std::string_view untaken;
  if (const auto found = rows_by_opcode().find(instruction.opcode); found != rows_by_opcode().end()) {
    for (const Row* row : found->second) {
      Request request(instruction, info);
      const Semantics semantics = row->select(request);
      if (!semantics) continue;
      untaken = request.untaken_flag();
      if (untaken.empty()) return semantics;
    }
  }
  problem = untaken.empty()
                ? fmt::format("{} is not supported", ptx::print_mnemonic(instruction))
                : fmt::format(".{} is not supported in {}", untaken, ptx::print_mnemonic(instruction));
  return {};
}

}  // namespace ptxemu::isa
