#pragma once

#include <map>
#include <set>

#include "emulator/capture/writer.h"

namespace ptxemu::gpu {

// The program's allocations. One is written to the capture only when a captured launch can reach it.
class LiveMemory {
 public:
  explicit LiveMemory(capture::Writer& writer) : writer_(writer) {}

  void allocate(uint64_t address, AllocationRequest request);
  void release(uint64_t address, const HostCallRef& call);
  // Mappings that touch are one allocation, since an array may lie across them.
  void map(uint64_t address, uint64_t bytes, const HostCallRef& call);
  void unmap(uint64_t address, uint64_t bytes, const HostCallRef& call);

  const Allocation* at(uint64_t address) const;
  capture::Id declare(const Allocation& allocation);
  // Adds those that any aligned word of `bytes` points into.
  void add_pointed_into(std::span<const std::byte> bytes, std::set<const Allocation*>& found) const;

 private:
  struct Entry {
    Allocation allocation;
    std::optional<capture::Id> id;
    bool is_mapping = false;
  };

  void add_mapping(uint64_t start, uint64_t end, const HostCallRef& call);

  capture::Writer& writer_;
  std::map<uint64_t, Entry> entries_;  // they never overlap
};

}  // namespace ptxemu::gpu
