#pragma once

#include <cstring>
#include <span>
#include <vector>

#include "emulator/machine/memory/memory.h"

namespace ptxemu {

// The allocations that a kernel's arguments point into. Pointers may lie inside structs, so any aligned word
// counts.
inline std::vector<AllocationRef> pointed_into(const DeviceMemory& memory,
                                               std::span<const std::byte> arguments) {
  std::vector<AllocationRef> allocations;
  DeviceAddress word{};
  for (size_t offset = 0; offset + sizeof word <= arguments.size(); offset += sizeof word) {
    std::memcpy(&word, &arguments[offset], sizeof word);
    if (AllocationRef allocation = memory.find(word)) allocations.push_back(std::move(allocation));
  }
  return allocations;
}

}  // namespace ptxemu
