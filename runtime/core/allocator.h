// Allocating and freeing, with a device's rules for which call may free what.
#pragma once

#include <cstdint>
#include <map>
#include <mutex>

#include "runtime/core/device.h"

namespace ptxemu::runtime {

// Safe from any thread.
class Allocator {
 public:
  explicit Allocator(Device& device) : device_(device), memory_(device.emulator().memory()) {}

  // No bytes give a null pointer. `host_flags` are only kept, for whoever asks.
  Outcome<void*> allocate(const AllocationRequest& request, unsigned host_flags = 0);
  Outcome<> register_host(void* start, uint64_t bytes, unsigned host_flags, const HostCallRef& call);
  Outcome<unsigned> host_flags(const void* pointer) const;

  // These wait for the device first.
  Outcome<> free_device(void* pointer, const HostCallRef& call);
  Outcome<> free_pinned(void* pointer, const HostCallRef& call);
  Outcome<> unregister_host(void* pointer, const HostCallRef& call);
  // This one takes its turn in the stream.
  Outcome<> free_in_order(void* pointer, Stream& stream, const HostCallRef& call);

  void free_all(const HostCallRef& call);
  void report_leaks();

 private:
  struct Owned {
    AllocationRef allocation;
    unsigned host_flags = 0;
  };

  Outcome<AllocationRef> take(void* pointer, std::initializer_list<MemoryKind> kinds,
                              const HostCallRef& call);
  Outcome<> free_now(void* pointer, std::initializer_list<MemoryKind> kinds, const HostCallRef& call);

  Device& device_;
  DeviceMemory& memory_;
  mutable std::mutex mutex_;
  std::map<DeviceAddress, Owned> owned_;  // what the program has yet to free
};

inline DeviceAddress address_of(const void* pointer) {
  return DeviceAddress{reinterpret_cast<uintptr_t>(pointer)};
}
inline void* pointer_to(DeviceAddress address) { return reinterpret_cast<void*>(raw(address)); }

}  // namespace ptxemu::runtime
