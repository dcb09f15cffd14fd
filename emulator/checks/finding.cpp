#include "emulator/checks/finding.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace ptxemu {
namespace {

constexpr std::array<std::string_view, kFindingKinds> kNames = {
    "nan",  "inf",     "uninitialized", "out-of-bounds", "use-after-free", "misaligned", "host-pointer",
    "race", "barrier", "trap",          "stream-order",  "api-error",      "leak",       "unsupported"};

}  // namespace

std::string_view name_of(FindingKind kind) { return kNames.at(static_cast<size_t>(kind)); }

std::optional<FindingKind> finding_kind_named(std::string_view name) {
  const auto* found = std::find(kNames.begin(), kNames.end(), name);
  if (found == kNames.end()) return std::nullopt;
  return static_cast<FindingKind>(found - kNames.begin());
}

std::string launch_text(uint64_t number, uint64_t child) {
  return child == 0 ? fmt::format("launch {}", number) : fmt::format("launch {}, child {}", number, child);
}

}  // namespace ptxemu
