#pragma once

#include <cstdint>

#include "emulator/common/allocation.h"
#include "frontend/module.h"
#include "support/bits.h"

namespace ptxemu {

constexpr uint64_t kNullPageBytes = 1 << 24;  // a null pointer plus an index

// What accesses are checked against: an allocation, a shared array, a frame's locals, a parameter block.
struct Object {
  ptx::Space space = ptx::Space::Generic;
  uint64_t start = 0;  // a generic address; 0 if there is no object
  uint64_t bytes = 0;
  AllocationRef allocation;                 // in the global and constant spaces
  const ptx::Variable* variable = nullptr;  // in the shared and local spaces
  const ptx::Function* owner = nullptr;     // in the local and parameter spaces

  explicit operator bool() const { return start != 0; }
  bool holds(uint64_t address, uint64_t size) const {
    return size <= bytes && address - start <= bytes - size;
  }
  // How far outside an address lies; 0 inside.
  uint64_t distance_to(uint64_t address) const {
    if (address < start) return start - address;
    return address - start < bytes ? 0 : address - start - bytes + 1;
  }
  // Of an allocation. A device checks pages, and packs small allocations together.
  bool device_survives(uint64_t address) const {
    constexpr uint64_t kDevicePageBytes = 2 << 20;
    constexpr int64_t kLargestPacked = 1 << 20;
    const auto offset = static_cast<int64_t>(address - start);
    if (allocation->released && bytes > kLargestPacked) return false;
    return offset > -kLargestPacked && offset < static_cast<int64_t>(align_up(bytes + 1, kDevicePageBytes));
  }
};

inline Object object_of(const AllocationRef& allocation) {
  if (!allocation) return {};
  return {allocation->kind == MemoryKind::Constant ? ptx::Space::Const : ptx::Space::Global,
          raw(allocation->start), allocation->bytes, allocation};
}

}  // namespace ptxemu
