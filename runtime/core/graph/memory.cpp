#include "runtime/core/graph/memory.h"

namespace ptxemu::runtime {

// Released addresses are not used again soon, so allocating once sets them aside.
ApiResult<std::shared_ptr<GraphAllocation>> GraphMemory::reserve(uint64_t bytes, const HostCallRef& call) {
  if (bytes == 0) return invalid_value();
  const auto plan = memory_.allocate({MemoryKind::Device, bytes, call});
  if (!plan) return Failure{Status::OutOfMemory};
  memory_.release(*plan, nullptr);
  auto allocation = std::make_shared<GraphAllocation>(GraphAllocation{*plan});
  const std::lock_guard lock(mutex_);
  reserved_[(*plan)->start] = allocation;
  return allocation;
}

std::shared_ptr<GraphAllocation> GraphMemory::find(DeviceAddress inside) {
  const std::lock_guard lock(mutex_);
  auto below = reserved_.upper_bound(inside);
  if (below == reserved_.begin()) return nullptr;
  auto allocation = (--below)->second.lock();
  if (!allocation) reserved_.erase(below);
  return allocation && allocation->plan->contains(inside) ? allocation : nullptr;
}

void GraphMemory::own(const std::shared_ptr<GraphAllocation>& allocation) {
  const std::lock_guard lock(mutex_);
  if (owned_.try_emplace(allocation->plan->start, allocation).second) pool_.take(allocation->plan->bytes);
}

bool GraphMemory::disown(const GraphAllocation& allocation) {
  const std::lock_guard lock(mutex_);
  const uint64_t bytes = allocation.plan->bytes;
  if (owned_.erase(DeviceAddress{allocation.plan->start}) == 0) return false;
  pool_.give_back(bytes);
  return true;
}

bool GraphMemory::is_owned(const GraphAllocation& allocation) const {
  const std::lock_guard lock(mutex_);
  return owned_.contains(allocation.plan->start);
}

std::vector<std::shared_ptr<GraphAllocation>> GraphMemory::owned() const {
  const std::lock_guard lock(mutex_);
  std::vector<std::shared_ptr<GraphAllocation>> allocations;
  for (const auto& [address, allocation] : owned_) allocations.push_back(allocation);
  return allocations;
}

bool GraphMemory::map(const GraphAllocation& allocation) {
  return memory_.find(allocation.plan->start) ||
         memory_.allocate_at(allocation.plan->start, *allocation.plan);
}

void GraphMemory::unmap(const GraphAllocation& allocation, const HostCallRef& call) {
  if (const AllocationRef live = memory_.find(allocation.plan->start)) memory_.release(live, call);
}

}  // namespace ptxemu::runtime
