#include "runtime/core/environment.h"

#include <fmt/ranges.h>
#include <strings.h>

#include <cstdlib>
#include <sstream>
#include <string>

#include "runtime/core/process.h"

namespace ptxemu::runtime {
namespace {

// An entry is an ordinal, or the start of a UUID.
bool names_our_device(std::string entry) {
  if (entry.starts_with("GPU-")) {
    std::erase(entry.erase(0, 4), '-');
    return !entry.empty() && fmt::format("{:02x}", fmt::join(kUuid, "")).starts_with(entry);
  }
  char* end = nullptr;
  return std::strtol(entry.c_str(), &end, 10) == 0 && end != entry.c_str();
}

}  // namespace

const GpuModel& visible_gpu() { return Process::get().gpu(); }

// The list ends at the first entry that names no device.
ApiResult<> check_visible_devices() {
  const char* value = std::getenv("CUDA_VISIBLE_DEVICES");
  if (value == nullptr) return {};
  std::istringstream list(value);
  int mentions = 0;
  for (std::string entry; std::getline(list, entry, ',') && names_our_device(entry);) ++mentions;
  if (mentions == 1) return {};
  return Failure{mentions == 0 ? Status::NoDevice : Status::InvalidDevice,
                 fmt::format("CUDA_VISIBLE_DEVICES is '{}', which {}", value,
                             mentions == 0 ? "hides ptxemu's one device, 0" : "names a device twice")};
}

bool launches_block() {
  static const bool blocks = [] {
    const char* value = std::getenv("CUDA_LAUNCH_BLOCKING");
    return value != nullptr && std::strtol(value, nullptr, 10) == 1;
  }();
  return blocks;
}

bool modules_load_eagerly() {
  const char* value = std::getenv("CUDA_MODULE_LOADING");
  return value != nullptr && strcasecmp(value, "EAGER") == 0;
}

}  // namespace ptxemu::runtime
