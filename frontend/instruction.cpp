#include "frontend/instruction.h"

#include <algorithm>
#include <array>
#include <span>

namespace ptxemu::ptx {
namespace {

constexpr auto kRoundings =
    std::to_array<std::string_view>({"", "rn", "rz", "rm", "rp", "rna", "rs", "rni", "rzi", "rmi", "rpi"});
static_assert(kRoundings.size() == static_cast<size_t>(Rounding::Rpi) + 1);

constexpr auto kComparisons =
    std::to_array<std::string_view>({"", "eq", "ne", "lt", "le", "gt", "ge", "lo", "ls", "hi", "hs", "equ",
                                     "neu", "ltu", "leu", "gtu", "geu", "num", "nan"});
static_assert(kComparisons.size() == static_cast<size_t>(Comparison::Nan) + 1);

template <class Enum>
std::optional<Enum> find_name(std::span<const std::string_view> names, std::string_view name) {
  const auto found = std::find(names.begin() + 1, names.end(), name);
  if (found == names.end()) return std::nullopt;
  return static_cast<Enum>(found - names.begin());
}

}  // namespace

std::string_view name_of(Rounding rounding) { return kRoundings[static_cast<size_t>(rounding)]; }
std::string_view name_of(Comparison comparison) { return kComparisons[static_cast<size_t>(comparison)]; }

std::optional<Rounding> rounding_named(std::string_view name) {
  return find_name<Rounding>(kRoundings, name);
}

std::optional<Comparison> comparison_named(std::string_view name) {
  return find_name<Comparison>(kComparisons, name);
}

bool Instruction::has(std::string_view flag) const { return std::ranges::find(flags, flag) != flags.end(); }

bool Instruction::is_one_of(std::initializer_list<std::string_view> opcodes) const {
  return std::ranges::find(opcodes, opcode) != opcodes.end();
}

}  // namespace ptxemu::ptx
