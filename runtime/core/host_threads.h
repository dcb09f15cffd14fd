// What Linux says of the program's own threads.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

namespace ptxemu::runtime {

// For the device's threads, and so for those that they start: they are not the program's.
void mark_device_thread();

struct HostThread {
  uint64_t id = 0;
  // If only another thread of this process can wake it: how often it has gone to sleep.
  std::optional<uint64_t> parked;

  bool operator==(const HostThread&) const = default;
};

// The thread of host functions counts as the program's. There are none without /proc.
std::vector<HostThread> program_threads();

}  // namespace ptxemu::runtime
