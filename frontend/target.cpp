#include "frontend/target.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "frontend/text.h"

namespace ptxemu::ptx {

std::string Target::name(std::string_view prefix) const {
  return std::string(prefix) + std::to_string(architecture) + std::string(suffix != 0 ? 1 : 0, suffix);
}

bool Device::takes_ptx(const Target& target) const {
  return target.suffix != 0 ? takes_machine_code(target) : target.architecture <= architecture;
}

bool Device::takes_machine_code(const Target& target) const {
  if (target.suffix == 'a') return target.architecture == architecture;
  return target.architecture / 10 == architecture / 10 && target.architecture <= architecture;
}

std::optional<Target> target_named(std::string_view name) {
  if (!name.starts_with("sm_") && !name.starts_with("compute_")) return std::nullopt;
  name.remove_prefix(name.find('_') + 1);
  const char suffix = name.ends_with('a') || name.ends_with('f') ? name.back() : '\0';
  const std::optional<uint32_t> number = to_number(name.substr(0, name.size() - (suffix != 0 ? 1 : 0)));
  return number ? std::optional(Target{*number, suffix}) : std::nullopt;
}

Target target_of(const Module& module) {
  Target newest;
  for (const std::string& name : module.targets) {
    const Target target = target_named(name).value_or(newest);
    if (std::tie(target.architecture, target.suffix) > std::tie(newest.architecture, newest.suffix))
      newest = target;
  }
  return newest;
}

uint32_t version_of(const Module& module) {
  if (module.version_major == 5 && module.version_minor == 1) return 60;  // ptxas takes it for that
  return std::min(module.version_major, 1000U) * 10 + std::min(module.version_minor, 9U);
}

bool is_released(uint32_t version) {
  constexpr uint32_t kLastOfEachMajor[] = {15, 23, 32, 43, 50, 65, 78, 88, kNewestVersion};
  return version >= 10 && version <= kNewestVersion && version <= kLastOfEachMajor[version / 10 - 1];
}

std::optional<uint32_t> first_version_of(const Target& target) {
  using Pair = std::pair<uint32_t, uint32_t>;
  constexpr Pair kVersions[] = {{10, 10}, {11, 10}, {12, 12}, {13, 12}, {20, 20}, {21, 20}, {30, 30},
                                {32, 40}, {35, 31}, {37, 41}, {50, 40}, {52, 41}, {53, 42}, {60, 50},
                                {61, 50}, {62, 50}, {70, 60}, {72, 61}, {75, 63}, {80, 70}, {82, 62},
                                {86, 71}, {87, 74}, {88, 73}, {89, 78}, {90, 78}};
  if (target == Target{90, 'a'}) return 80;
  const auto* found = std::ranges::find(kVersions, target.architecture, &Pair::first);
  return found != std::end(kVersions) && target.suffix == 0 ? std::optional(found->second) : std::nullopt;
}

}  // namespace ptxemu::ptx
