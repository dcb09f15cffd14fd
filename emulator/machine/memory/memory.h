#pragma once

#include <deque>
#include <map>
#include <memory>
#include <shared_mutex>
#include <vector>

#include "emulator/common/allocation.h"
#include "emulator/common/protection.h"
#include "emulator/common/transfer.h"
#include "emulator/machine/events/listener.h"
#include "emulator/machine/memory/storage.h"
#include "support/result.h"

namespace ptxemu {

class DeviceHeap;

// Global and constant memory. Safe to call from any thread.
//
// Allocations lie far apart, and the addresses of released ones are not used again soon, so that a
// stray or stale pointer still tells which allocation it meant. So a device address is not a host address:
// each allocation has a Storage of its own, and a kernel reaches it through a Mapping, which keeps it alive.
// Managed, pinned and registered memory keep the host's addresses. A CTA's AddressSpace remembers its
// mappings, and each op its last Window, so the lock here is rarely taken.
class DeviceMemory {
 public:
  // An object and the memory behind it. A piece's memory is its pool's.
  struct Mapping {
    AllocationRef allocation;
    std::shared_ptr<Storage> storage;
    uint64_t offset = 0;                                      // of the allocation's start in the storage
    std::shared_ptr<const ProtectedRanges> protected_ranges;  // null if all is open

    explicit operator bool() const { return allocation != nullptr; }
    Protection protection_of(uint64_t start, uint64_t bytes) const {
      return protected_ranges ? ptxemu::protection_of(*protected_ranges, start, bytes) : Protection::Open;
    }
  };

  DeviceMemory(DeviceSlot slot, const PoisonPolicy& policy, uint64_t capacity_bytes);
  ~DeviceMemory();

  unsigned device() const { return device_; }
  void add_listener(Listener& listener) { listener.join(listeners_); }  // before anything else
  const std::vector<MemoryListener*>& listeners() const { return listeners_; }

  // From here to the end of the device's range, addresses are left to those who reserve their own.
  static constexpr uint64_t kReservableStart = 0x2c00'0000'0000;

  // Device addresses come from this range, which is reserved unreadable on the host.
  static bool in_device_range(uint64_t address);

  // A framework's arrays come and go by the thousand, and an operator's result has its bytes already.
  struct ArrayBytes {
    std::shared_ptr<std::byte> filled;
  };
  // Fails with OutOfMemory.
  Result<AllocationRef> allocate(AllocationRequest request, const std::optional<ArrayBytes>& array = {});
  Result<AllocationRef> register_host(void* start, uint64_t bytes, HostCallRef call);
  // At an address of the caller's choice. Whatever its kind, the host cannot touch it.
  Result<AllocationRef> allocate_at(DeviceAddress start, AllocationRequest request);
  void release(const AllocationRef& allocation, HostCallRef call);

  // These take the place of what was set before. A kernel that is running may not notice.
  void protect(const AllocationRef& allocation, Protection whole);
  void protect(const AllocationRef& allocation, ProtectedRanges ranges);

  // A pool's own bytes are out of bounds, except for those of its live pieces.
  void mark_pool(const AllocationRef& allocation, bool is_pool);
  Result<AllocationRef> add_piece(DeviceAddress start, uint64_t bytes, HostCallRef call);
  AllocationRef find_piece(DeviceAddress address) const;
  bool is_pool(const AllocationRef& allocation) const;

  AllocationRef find(DeviceAddress address) const;  // the live allocation there, or null
  // The allocation that a stray address most likely meant, released or not; null if none is near.
  AllocationRef find_nearest(DeviceAddress address) const;
  std::vector<AllocationRef> live_allocations() const;
  // Those that a kernel's arguments point into. Pointers may lie inside structs, so any aligned word counts.
  std::vector<AllocationRef> pointed_into(std::span<const std::byte> arguments) const;
  uint64_t bytes_in_use() const;
  Mapping map(DeviceAddress address) const;   // what a kernel may touch there; listeners are told
  Mapping map_whole(uint64_t address) const;  // the live allocation there, pool or not
  Mapping reach(uint64_t address) const;      // likewise, but listeners are told
  DeviceHeap& heap() const { return *heap_; }

  // Before each launch, copy or library operation: see Storage::heed_host.
  static void begin_operation(bool host_may_write_meanwhile = false);

  // Whether a transfer's side lies inside one live allocation, or wholly in ordinary host memory.
  bool holds(const Strided& side, const Extent& extent) const;
  // These do nothing and return false unless each side holds.
  bool copy(const Copy& copy);
  bool set(const Memset& memset);
  // For a copy that another process made. Its host memory is not here, so only poison moves to or from that.
  bool copy_without_host(const Copy& copy);

 private:
  struct Entry {
    std::shared_ptr<Allocation> allocation;
    std::shared_ptr<Storage> storage;
    bool is_pool = false;
    bool counted = false;  // against the capacity
    std::shared_ptr<const ProtectedRanges> protected_ranges;
  };
  using Entries = std::map<uint64_t, Entry>;  // by address; they never overlap

  // Hands out addresses in rising order, and starts over at the end.
  struct Arena {
    uint64_t start, end, alignment, gap;
    uint64_t next = start;
  };

  static void heed_host(const Mapping& whole);
  static const Entry* entry_at(const Entries& entries, uint64_t address);
  static const Entry* entry_near(const Entries& entries, uint64_t address, uint64_t reach);
  static bool evict_released(Entries& entries, uint64_t start, uint64_t bytes);
  std::optional<uint64_t> take_addresses(Arena& arena, uint64_t bytes);
  void remember_released(const AllocationRef& allocation);
  Mapping map_piece(DeviceAddress address, const Mapping& whole) const;

  const unsigned device_;
  const PoisonPolicy policy_;
  const uint64_t capacity_bytes_;
  std::vector<MemoryListener*> listeners_;

  mutable std::shared_mutex mutex_;
  Entries allocations_;
  Entries pieces_;
  std::deque<AllocationRef> released_;  // still among the entries; oldest first
  Arena global_;
  Arena constant_;
  uint64_t bytes_in_use_ = 0;
  std::unique_ptr<DeviceHeap> heap_;
};

}  // namespace ptxemu
