// What a module's .version and .target say.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "frontend/module.h"

namespace ptxemu::ptx {

inline constexpr uint32_t kNewestVersion = 90;

struct Target {
  uint32_t architecture = 0;  // 90 for sm_90 and compute_90
  char suffix = 0;            // 'a' for sm_90a, 'f' for sm_100f

  std::string name(std::string_view prefix = "sm_") const;
  bool operator==(const Target&) const = default;
};

// The GPU that code is chosen for.
struct Device {
  uint32_t architecture = 90;
  std::string_view title = "an H100";

  // PTX ISA, ".target": a suffix ties PTX to one architecture, or to one family.
  bool takes_ptx(const Target& target) const;
  bool takes_machine_code(const Target& target) const;
  Target own_target() const { return {architecture, architecture >= 90 ? 'a' : '\0'}; }  // with all it has
};

std::optional<Target> target_named(std::string_view name);
Target target_of(const Module& module);     // the newest that it names
uint32_t version_of(const Module& module);  // 78 for 7.8

bool is_released(uint32_t version);  // up to kNewestVersion
// The version that brought an architecture up to sm_90. Nothing if there is no such target.
std::optional<uint32_t> first_version_of(const Target& target);

}  // namespace ptxemu::ptx
