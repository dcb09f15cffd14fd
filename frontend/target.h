// What a module's .version and .target say.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "frontend/module.h"

namespace ptxemu::ptx {

inline constexpr uint32_t kDeviceArchitecture = 90;
inline constexpr uint32_t kNewestVersion = 90;

struct Target {
  uint32_t architecture = 0;  // 90 for sm_90 and compute_90
  char suffix = 0;            // 'a' for sm_90a, 'f' for sm_100f

  std::string name(std::string_view prefix = "sm_") const;
  bool operator==(const Target&) const = default;
};

std::optional<Target> target_named(std::string_view name);
Target target_of(const Module& module);     // the newest that it names
uint32_t version_of(const Module& module);  // 78 for 7.8

bool is_released(uint32_t version);  // up to kNewestVersion
// The version that brought an architecture up to the device's. Nothing if there is no such target.
std::optional<uint32_t> first_version_of(const Target& target);

}  // namespace ptxemu::ptx
