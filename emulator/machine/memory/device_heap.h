// The heap behind a kernel's malloc and new.
//
// It is one allocation at a fixed address, and its table of blocks lies in its own first bytes, so whatever
// saves and restores device memory does so for the heap. Blocks are handed out in rising order, with gaps,
// and starting over at the end. A freed block stays in the table until its bytes are needed again.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>

#include "emulator/machine/memory/memory.h"

namespace ptxemu {

// Safe from any thread.
class DeviceHeap {
 public:
  static constexpr uint64_t kStart = 0x1ff8'0000'0000;
  static constexpr uint64_t kSpan = 0x8'0000'0000;
  static constexpr uint64_t kDefaultLimitBytes = 8 << 20;

  // The device runtime's blocks do not count against the program's limit.
  enum class Owner : uint8_t { Program, DeviceRuntime };

  static bool contains(uint64_t address) { return address - kStart < kSpan; }

  DeviceHeap(DeviceMemory& memory, const PoisonPolicy& policy) : memory_(memory), policy_(policy) {}

  Result<void> create(const HostCallRef& call);  // unless it exists
  // False once a kernel has allocated, as on a device.
  bool set_limit(uint64_t bytes, const HostCallRef& call);
  void reset(const HostCallRef& call);  // frees every block, and restores the default limit

  // Nothing if there is no room.
  DeviceMemory::Mapping allocate(uint64_t bytes, uint64_t alignment, Owner owner, HostCallRef call);
  bool release(uint64_t address, Owner owner, HostCallRef call);  // whether a live block started there

  DeviceMemory::Mapping map(uint64_t address);   // the live block there
  AllocationRef find_nearest(uint64_t address);  // freed or not

 private:
  struct Block;
  class Table;

  DeviceMemory::Mapping reach() const;
  Result<void> recreate(const HostCallRef& call);
  const std::shared_ptr<Allocation>& describe(const Block& block);

  DeviceMemory& memory_;
  const PoisonPolicy policy_;
  std::mutex mutex_;
  uint64_t limit_bytes_ = kDefaultLimitBytes;
  std::map<uint64_t, std::shared_ptr<Allocation>> described_;  // remember who allocated and who freed
};

}  // namespace ptxemu
