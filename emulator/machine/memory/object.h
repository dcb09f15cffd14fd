#pragma once

#include <cstdint>

#include "emulator/common/allocation.h"
#include "frontend/module.h"

namespace ptxemu {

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
};

inline Object object_of(const AllocationRef& allocation) {
  if (!allocation) return {};
  return {allocation->kind == MemoryKind::Constant ? ptx::Space::Const : ptx::Space::Global,
          raw(allocation->start), allocation->bytes, allocation};
}

}  // namespace ptxemu
