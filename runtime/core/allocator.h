// Allocating and freeing, with a device's rules for which call may free what.
#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <mutex>
#include <set>

#include "runtime/core/device.h"

namespace ptxemu::runtime {

// Safe from any thread.
class Allocator {
 public:
  explicit Allocator(Device& device) : device_(device), memory_(device.emulator().memory()) {}

  // No bytes give a null pointer. `host_flags` are only kept, for whoever asks.
  ApiResult<void*> allocate(const AllocationRequest& request, unsigned host_flags = 0);
  ApiResult<> register_host(void* start, uint64_t bytes, unsigned host_flags, Protection protection,
                            const HostCallRef& call);
  ApiResult<unsigned> host_flags(const void* pointer) const;

  // Null for what belongs to none: the memory of pools, graphs, mappings and variables.
  DriverContext* context_of(const Allocation& allocation) const;
  // Whether copies and memsets that are not called Async wait for their end, wherever the other side is.
  bool is_synchronous(const Allocation& allocation) const;
  void set_synchronous(const Allocation& allocation, bool is_synchronous);

  uint64_t free_bytes() const;
  // Says how much device memory is held besides that of allocations. Aliases make it negative.
  void set_aside(int64_t bytes) { set_aside_bytes_ = bytes; }

  // These wait for the memory's context first, unless it is a pool's.
  ApiResult<> free_device(void* pointer, const HostCallRef& call);
  ApiResult<> free_array(DeviceAddress texels, const HostCallRef& call);
  ApiResult<> free_pinned(void* pointer, const HostCallRef& call);
  ApiResult<> unregister_host(void* pointer, const HostCallRef& call);
  // These take their turn in the stream. Without a pool, the memory is the device's current one's.
  ApiResult<void*> allocate_in_order(std::shared_ptr<Pool> pool, uint64_t bytes, Stream& stream,
                                     const HostCallRef& call);
  ApiResult<> free_in_order(void* pointer, Stream& stream, const HostCallRef& call);

  std::shared_ptr<Pool> default_pool(MemoryKind kind);
  std::shared_ptr<Pool> current_pool(MemoryKind kind);
  void set_current_pool(std::shared_ptr<Pool> pool);
  ApiResult<> destroy_pool(const void* handle);  // its allocations stay
  void set_open_to_device(Pool& pool, bool is_open);
  std::shared_ptr<Pool> pool_of(const void* pointer) const;  // null if it came from none

  void release_ended(const HostCallRef& call);  // all that belongs to contexts that have ended
  // Destructors that run after cudaDeviceReset free what it has freed, and no harm comes of it.
  bool ended_with_its_context(const Allocation& released) const;
  // A program that has freed nothing has left its memory to the exit. Unless `is_strict`, that is a leak only
  // where one call has allocated again and again.
  Ownership ownership();  // for the leak check

 private:
  struct Owned {
    AllocationRef allocation;
    unsigned host_flags = 0;
    std::shared_ptr<Pool> pool;
    DriverContext* context = nullptr;
    bool is_synchronous = false;
  };

  ApiResult<AllocationRef> add(const AllocationRequest& request, Owned owned);
  Failure refuse(const AllocationRequest& request, std::string reason);
  Failure refuse_free(void* pointer, std::initializer_list<MemoryKind> kinds, const HostCallRef& call);
  ApiResult<AllocationRef> take(void* pointer, std::initializer_list<MemoryKind> kinds,
                                const HostCallRef& call);
  ApiResult<> free_now(void* pointer, std::initializer_list<MemoryKind> kinds, const HostCallRef& call);

  Device& device_;
  DeviceMemory& memory_;
  mutable std::mutex mutex_;
  std::map<DeviceAddress, Owned> owned_;  // what the program has yet to free
  std::atomic<int64_t> set_aside_bytes_ = 0;
  bool has_freed_ = false;
  std::set<uint64_t> context_ends_;  // the calls that have ended one, by their sequence
  std::map<MemoryKind, std::shared_ptr<Pool>> default_pools_;
  std::map<MemoryKind, std::shared_ptr<Pool>> current_pools_;  // where that is not the default one
};

inline DeviceAddress address_of(const void* pointer) {
  return DeviceAddress{reinterpret_cast<uintptr_t>(pointer)};
}
inline void* pointer_to(DeviceAddress address) { return reinterpret_cast<void*>(raw(address)); }

}  // namespace ptxemu::runtime
