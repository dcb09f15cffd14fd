#include "runtime/core/allocator.h"

#include <fmt/core.h>

#include <algorithm>

#include "runtime/core/h100.h"
#include "runtime/core/host_findings.h"

namespace ptxemu::runtime {

Failure Allocator::refuse(const AllocationRequest& request, std::string reason) {
  Failure failure{Status::OutOfMemory,
                  fmt::format("it asked for {} bytes, {}, and gave a null pointer", request.bytes, reason)};
  device_.log().remember(
      {.call = request.call, .message = describe_failure(*request.call, failure), .gave_null = true});
  return failure;
}

Outcome<AllocationRef> Allocator::add(const AllocationRequest& request, Owned owned) {
  const auto allocation = memory_.allocate(request);
  if (!allocation) {
    const uint64_t free_bytes = h100::kMemoryBytes - std::min(h100::kMemoryBytes, memory_.bytes_in_use());
    return refuse(request, fmt::format("with {} free", free_bytes));
  }
  if (owned.pool && !owned.pool->take(request.bytes)) {
    memory_.release(*allocation, nullptr);
    return refuse(request, "more than its pool's maxSize leaves");
  }
  owned.allocation = *allocation;
  const std::lock_guard lock(mutex_);
  owned_[(*allocation)->start] = std::move(owned);
  return *allocation;
}

Outcome<void*> Allocator::allocate(const AllocationRequest& request, unsigned host_flags) {
  if (request.bytes == 0) return static_cast<void*>(nullptr);
  if (auto allowed = device_.captures().check_unsafe_call(); !allowed) return allowed.error();
  const auto allocation = add(request, {.host_flags = host_flags});
  if (!allocation) return allocation.error();
  return pointer_to((*allocation)->start);
}

Outcome<void*> Allocator::allocate_in_order(std::shared_ptr<Pool> pool, uint64_t bytes, Stream& stream,
                                            const HostCallRef& call) {
  if (bytes == 0) return static_cast<void*>(nullptr);
  if (!pool) pool = current_pool(MemoryKind::Device);
  const MemoryKind kind = pool->state().kind;
  if (device_.captures().is_capturing(stream)) {
    if (kind != MemoryKind::Device) return unsupported("a graph can allocate only device memory");
    const auto planned = device_.graph_memory().reserve(bytes, call);
    if (!planned) return planned.error();
    if (auto queued = device_.enqueue(stream, AllocateAction{*planned}, call); !queued) return queued.error();
    return pointer_to((*planned)->plan->start);
  }
  if (auto allowed = device_.captures().check_unsafe_call(); !allowed) return allowed.error();
  const auto allocation = add({kind, bytes, call}, {.pool = std::move(pool)});
  if (!allocation) return allocation.error();
  device_.submit_birth(stream, *allocation);
  return pointer_to((*allocation)->start);
}

Outcome<> Allocator::register_host(void* start, uint64_t bytes, unsigned host_flags,
                                   const HostCallRef& call) {
  const DeviceAddress first = address_of(start);
  if (start == nullptr || bytes == 0 || raw(first + bytes) < raw(first)) return invalid_value();
  if (DeviceMemory::in_device_range(raw(first))) return invalid_value();

  const std::lock_guard lock(mutex_);
  if (auto below = owned_.lower_bound(first + bytes); below != owned_.begin()) {
    const Allocation& other = *(--below)->second.allocation;
    if (other.start + other.bytes > first) {
      return Failure{other.kind == MemoryKind::Registered ? Status::AlreadyRegistered : Status::InvalidValue};
    }
  }
  const auto allocation = memory_.register_host(start, bytes, call);
  if (!allocation) return invalid_value(allocation.error().message);
  owned_[first] = {*allocation, host_flags};
  return {};
}

Outcome<unsigned> Allocator::host_flags(const void* pointer) const {
  const AllocationRef allocation = memory_.find(address_of(pointer));
  if (!allocation || !allocation->host_can_touch() || allocation->kind == MemoryKind::Managed)
    return invalid_value();
  const std::lock_guard lock(mutex_);
  const auto owned = owned_.find(allocation->start);
  if (owned == owned_.end()) return invalid_value();
  return owned->second.host_flags;
}

Outcome<AllocationRef> Allocator::take(void* pointer, std::initializer_list<MemoryKind> kinds,
                                       const HostCallRef& call) {
  const DeviceAddress address = address_of(pointer);
  const auto may_free = [&](const Allocation& allocation) {
    return std::ranges::count(kinds, allocation.kind) != 0;
  };
  {
    const std::lock_guard lock(mutex_);
    if (const auto owned = owned_.find(address); owned != owned_.end()) {
      if (!may_free(*owned->second.allocation)) return invalid_value();
      has_freed_ = true;
      if (owned->second.pool) owned->second.pool->give_back(owned->second.allocation->bytes);
      return owned_.extract(owned).mapped().allocation;
    }
  }
  device_.scheduler().settle();  // the first free may still be in a stream
  const AllocationRef old = memory_.find_nearest(address);
  // Destructors that run after cudaDeviceReset free what it has freed, and no harm comes of it.
  const bool is_second_free = old && old->start == address && old->released && may_free(*old) &&
                              old->kind != MemoryKind::Registered && old->released_by &&
                              old->released_by->api != "cudaDeviceReset";
  if (is_second_free) device_.log().record(double_free_finding(call, *old));
  return invalid_value();
}

Outcome<> Allocator::free_now(void* pointer, std::initializer_list<MemoryKind> kinds,
                              const HostCallRef& call) {
  if (pointer == nullptr) return {};
  if (auto allowed = device_.captures().check_unsafe_call(); !allowed) return allowed;
  if (auto synchronized = device_.synchronize(); !synchronized) return synchronized;
  const auto planned = device_.graph_memory().find(address_of(pointer));
  if (planned && planned->plan->start == address_of(pointer) &&
      std::ranges::count(kinds, MemoryKind::Device) != 0 && device_.graph_memory().disown(*planned)) {
    device_.graph_memory().unmap(*planned, call);
    return {};
  }
  const auto allocation = take(pointer, kinds, call);
  if (!allocation) return allocation.error();
  memory_.release(*allocation, call);
  return {};
}

Outcome<> Allocator::free_device(void* pointer, const HostCallRef& call) {
  if (pool_of(pointer))
    return free_now(pointer, {MemoryKind::Device, MemoryKind::Managed, MemoryKind::Pinned}, call);
  return free_now(pointer, {MemoryKind::Device, MemoryKind::Managed}, call);
}

Outcome<> Allocator::free_array(DeviceAddress texels, const HostCallRef& call) {
  return free_now(pointer_to(texels), {MemoryKind::Array}, call);
}

Outcome<> Allocator::free_pinned(void* pointer, const HostCallRef& call) {
  return free_now(pointer, {MemoryKind::Pinned}, call);
}

Outcome<> Allocator::unregister_host(void* pointer, const HostCallRef& call) {
  if (pointer == nullptr) return invalid_value();
  if (!memory_.find(address_of(pointer))) return Failure{Status::NotRegistered};
  return free_now(pointer, {MemoryKind::Registered}, call);
}

Outcome<> Allocator::free_in_order(void* pointer, Stream& stream, const HostCallRef& call) {
  if (pointer == nullptr) return {};
  const bool is_capturing = device_.captures().is_capturing(stream);
  const auto planned = device_.graph_memory().find(address_of(pointer));
  if (planned && planned->plan->start == address_of(pointer) &&
      (is_capturing || device_.graph_memory().is_owned(*planned))) {
    return discard(device_.enqueue(stream, FreeAction{planned}, call));
  }
  if (is_capturing) return invalid_value("a graph can free only what a graph has allocated");

  const std::shared_ptr<Pool> pool = pool_of(pointer);
  const auto taken = take(pointer, {pool ? pool->state().kind : MemoryKind::Device}, call);
  if (!taken) return taken.error();
  const auto release = [this, allocation = *taken, call] { memory_.release(allocation, call); };
  device_.scheduler().submit(stream, make_operation(Work::Brief, release, call));
  return {};
}

std::shared_ptr<Pool> Allocator::default_pool(MemoryKind kind) {
  const std::lock_guard lock(mutex_);
  std::shared_ptr<Pool>& pool = default_pools_[kind];
  if (!pool) {
    pool = std::make_shared<Pool>(
        PoolState{.kind = kind, .is_default = true, .is_open_to_device = kind != MemoryKind::Pinned});
    device_.pools().add(pool);
  }
  return pool;
}

std::shared_ptr<Pool> Allocator::current_pool(MemoryKind kind) {
  std::shared_ptr<Pool> pool = default_pool(kind);
  const std::lock_guard lock(mutex_);
  const auto chosen = current_pools_.find(kind);
  return chosen != current_pools_.end() ? chosen->second : pool;
}

void Allocator::set_current_pool(std::shared_ptr<Pool> pool) {
  const std::lock_guard lock(mutex_);
  const MemoryKind kind = pool->state().kind;
  current_pools_[kind] = std::move(pool);
}

Outcome<> Allocator::destroy_pool(const void* handle) {
  const std::shared_ptr<Pool> pool = device_.pools().find(handle);
  if (!pool || pool->state().is_default) return invalid_value();
  device_.pools().remove(handle);
  const std::lock_guard lock(mutex_);
  std::erase_if(current_pools_, [&](const auto& entry) { return entry.second == pool; });
  return {};
}

std::shared_ptr<Pool> Allocator::pool_of(const void* pointer) const {
  const AllocationRef allocation = memory_.find(address_of(pointer));
  const std::lock_guard lock(mutex_);
  const auto owned = allocation ? owned_.find(allocation->start) : owned_.end();
  return owned != owned_.end() ? owned->second.pool : nullptr;
}

void Allocator::free_all(const HostCallRef& call) {
  for (const auto& allocation : device_.graph_memory().owned()) {
    device_.graph_memory().disown(*allocation);
    device_.graph_memory().unmap(*allocation, call);
  }
  const std::lock_guard lock(mutex_);
  for (const auto& [address, owned] : std::exchange(owned_, {})) memory_.release(owned.allocation, call);
  default_pools_.clear();
  current_pools_.clear();
}

void Allocator::report_leaks(bool is_strict) {
  if (!device_.log().checks(FindingKind::Leak)) return;
  if (device_.has_faulted()) return;  // every free has failed since
  const std::lock_guard lock(mutex_);
  std::map<uint64_t, AllocationRef> by_age;
  for (const auto& [address, owned] : owned_) {
    if (owned.allocation->kind != MemoryKind::Registered)
      by_age[owned.allocation->call->sequence] = owned.allocation;
  }
  for (const auto& allocation : device_.graph_memory().owned())
    by_age[allocation->plan->call->sequence] = allocation->plan;
  std::map<std::vector<uintptr_t>, size_t> repeats;
  for (const auto& [sequence, allocation] : by_age) ++repeats[allocation->call->return_addresses];
  for (const auto& [sequence, allocation] : by_age) {
    if (is_strict || has_freed_ || repeats[allocation->call->return_addresses] > 1)
      device_.log().record(leak_finding(*allocation));
  }
}

}  // namespace ptxemu::runtime
