#pragma once

#include <vector>

#include "emulator/machine/allocation.h"
#include "emulator/machine/transfer.h"
#include "support/result.h"

namespace ptxemu {

// Global memory. Safe to call from any thread.
class DeviceMemory {
 public:
  // Device addresses come from this range, which is reserved unreadable on the host.
  static bool in_device_range(uint64_t address);

  Result<AllocationRef> allocate(AllocationRequest request);  // fails with OutOfMemory
  Result<AllocationRef> register_host(void* start, uint64_t bytes, HostCallRef call);
  void release(const AllocationRef& allocation, HostCallRef call);

  // A pool's own bytes are out of bounds, except for those of its live pieces.
  void mark_pool(const AllocationRef& allocation, bool is_pool);
  Result<AllocationRef> add_piece(DeviceAddress start, uint64_t bytes, HostCallRef call);
  AllocationRef find_piece(DeviceAddress address) const;

  AllocationRef find(DeviceAddress address) const;  // the live allocation there, or null
  // The allocation that a stray address most likely meant, released or not; null if none is near.
  AllocationRef find_nearest(DeviceAddress address) const;
  std::vector<AllocationRef> live_allocations() const;
  uint64_t bytes_in_use() const;

  // Whether a transfer's side lies inside one live allocation, or wholly in ordinary host memory.
  bool holds(const Strided& side, const Extent& extent) const;
  // These do nothing and return false unless each side holds.
  bool copy(const Copy& copy);
  bool set(const Memset& memset);
};

}  // namespace ptxemu
