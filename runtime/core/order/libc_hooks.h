// Puts functions of ours in front of the C library's, for the rest of the process's life.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <utility>

namespace ptxemu::runtime {

// Those that are hooked take integers and pointers only. `syscall` has the most.
using HookArguments = std::array<uint64_t, 7>;
using HookEntry = int64_t (*)(uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t);

struct Hook {
  const char* name;
  HookEntry replacement;
  HookEntry* original;  // stays null if the library lacks it
};

void install_hooks(std::span<const Hook> hooks);

// A hook for each row of a table, which calls `kCall` with the row's index.
template <const auto& kRows, int64_t (*kCall)(size_t, const HookArguments&)>
struct HookTable {
  static inline std::array<HookEntry, std::size(kRows)> originals{};

  static int64_t call_original(size_t index, const HookArguments& arguments) {
    return std::apply(originals[index], arguments);
  }
  static auto hooks() {
    return []<size_t... kIndex>(std::index_sequence<kIndex...>) {
      return std::array{Hook{kRows[kIndex].name,
                             [](auto... arguments) { return kCall(kIndex, {arguments...}); },
                             &originals[kIndex]}...};
    }
    (std::make_index_sequence<std::size(kRows)>());
  }
};

}  // namespace ptxemu::runtime
