// The memory of graphs' allocation nodes. A node's address is fixed when it is made, but there is memory
// behind it only from when the node runs until it is freed.
#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "emulator/machine/memory/memory.h"
#include "runtime/core/pool.h"
#include "runtime/core/status.h"

namespace ptxemu::runtime {

struct GraphAllocation {
  AllocationRef plan;          // its address, size and origin; never live itself
  bool has_free_node = false;  // in the graph that allocates it
};

// Safe from any thread.
class GraphMemory {
 public:
  explicit GraphMemory(DeviceMemory& memory) : memory_(memory) {}

  ApiResult<std::shared_ptr<GraphAllocation>> reserve(uint64_t bytes, const HostCallRef& call);
  std::shared_ptr<GraphAllocation> find(DeviceAddress inside);

  // The host runs ahead: it owns the memory from the graph's launch to the call that frees it.
  void own(const std::shared_ptr<GraphAllocation>& allocation);
  bool disown(const GraphAllocation& allocation);  // false if it did not
  bool is_owned(const GraphAllocation& allocation) const;
  std::vector<std::shared_ptr<GraphAllocation>> owned() const;

  // What the device does when its turn comes.
  bool map(const GraphAllocation& allocation);
  void unmap(const GraphAllocation& allocation, const HostCallRef& call);

  Pool& pool() { return pool_; }

 private:
  DeviceMemory& memory_;
  Pool pool_{{.release_threshold = UINT64_MAX}};
  mutable std::mutex mutex_;
  std::map<DeviceAddress, std::weak_ptr<GraphAllocation>> reserved_;
  std::map<DeviceAddress, std::shared_ptr<GraphAllocation>> owned_;
};

}  // namespace ptxemu::runtime
