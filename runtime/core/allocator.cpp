#include "runtime/core/allocator.h"

#include <fmt/core.h>

#include <algorithm>

#include "emulator/common/host_stack.h"
#include "emulator/machine/memory/device_heap.h"
#include "runtime/core/environment.h"
#include "runtime/core/host_findings.h"
#include "runtime/core/host_pages.h"
#include "support/bits.h"

namespace ptxemu::runtime {

bool Allocator::ended_with_its_context(const Allocation& released) const {
  const std::lock_guard lock(mutex_);
  return !released.released_by || context_ends_.contains(released.released_by->sequence);
}

uint64_t Allocator::free_bytes() const {
  return visible_gpu().memory_bytes -
         std::min(visible_gpu().memory_bytes, memory_.bytes_in_use() + set_aside_bytes_);
}

Failure Allocator::refuse(const AllocationRequest& request, std::string reason) {
  Failure failure{Status::OutOfMemory,
                  fmt::format("it asked for {} bytes, {}, and gave a null pointer", request.bytes, reason)};
  device_.log().remember(
      {.call = request.call, .message = describe_failure(*request.call, failure), .gave_null = true});
  return failure;
}

ApiResult<AllocationRef> Allocator::add(const AllocationRequest& request, Owned owned) {
  const auto lacks_room = [&] { return refuse(request, fmt::format("with {} free", free_bytes())); };
  const bool is_on_device = request.kind == MemoryKind::Device || request.kind == MemoryKind::Array;
  if (is_on_device && request.bytes > free_bytes()) return lacks_room();
  const auto allocation = memory_.allocate(request);
  if (!allocation) return lacks_room();
  if (owned.pool && !owned.pool->take(request.bytes)) {
    memory_.release(*allocation, nullptr);
    return refuse(request, "more than its pool's maxSize leaves");
  }
  if (owned.pool && !owned.pool->state().is_open_to_device) memory_.protect(*allocation, Protection::Closed);
  owned.allocation = *allocation;
  const std::lock_guard lock(mutex_);
  owned_[(*allocation)->start] = std::move(owned);
  return *allocation;
}

ApiResult<void*> Allocator::allocate(const AllocationRequest& request, unsigned host_flags) {
  if (request.bytes == 0) return static_cast<void*>(nullptr);
  if (auto allowed = device_.captures().check_unsafe_call(); !allowed) return allowed.error();
  const auto allocation = add(request, {.host_flags = host_flags,
                                        .context = &DriverContexts::current_or_primary(),
                                        .is_synchronous = request.kind == MemoryKind::Managed});
  if (!allocation) return allocation.error();
  return pointer_to((*allocation)->start);
}

ApiResult<void*> Allocator::allocate_in_order(std::shared_ptr<Pool> pool, uint64_t bytes, Stream& stream,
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
  device_.submit_allocation(stream, *allocation);
  return pointer_to((*allocation)->start);
}

ApiResult<> Allocator::register_host(void* start, uint64_t bytes, unsigned host_flags, Protection protection,
                                     const HostCallRef& call) {
  const DeviceAddress first = address_of(start);
  if (start == nullptr || bytes == 0 || raw(first + bytes) < raw(first)) return invalid_value();
  if (DeviceMemory::in_device_range(raw(first))) return invalid_value();
  if (auto allowed = device_.captures().check_unsafe_call(); !allowed) return allowed;

  const std::lock_guard lock(mutex_);
  // A page that is shared with a neighbour has been checked, and the stream-order check may be guarding it.
  uint64_t unchecked = raw(first);
  uint64_t unchecked_end = raw(first + bytes);
  const auto above = owned_.lower_bound(first + bytes);
  if (above != owned_.end())
    unchecked_end = std::min(unchecked_end, raw(above->first) / kHostPageBytes * kHostPageBytes);
  if (above != owned_.begin()) {
    const Allocation& other = *std::prev(above)->second.allocation;
    if (other.start + other.bytes > first)
      return Failure{other.kind == MemoryKind::Registered ? Status::AlreadyRegistered : Status::InvalidValue};
    unchecked = std::max(unchecked, align_up(raw(other.start + other.bytes), kHostPageBytes));
  }
  if (host_protection(unchecked, unchecked_end) > protection) return invalid_value();

  const auto allocation = memory_.register_host(start, bytes, call);
  if (!allocation) return invalid_value(allocation.error().message);
  memory_.protect(*allocation, protection);
  owned_[first] = {*allocation, host_flags, nullptr, &DriverContexts::current_or_primary()};
  return {};
}

DriverContext* Allocator::context_of(const Allocation& allocation) const {
  const std::lock_guard lock(mutex_);
  const auto owned = owned_.find(allocation.start);
  return owned != owned_.end() ? owned->second.context : nullptr;
}

bool Allocator::is_synchronous(const Allocation& allocation) const {
  const std::lock_guard lock(mutex_);
  const auto owned = owned_.find(allocation.start);
  return owned != owned_.end() && owned->second.is_synchronous;
}

void Allocator::set_synchronous(const Allocation& allocation, bool is_synchronous) {
  const std::lock_guard lock(mutex_);
  if (const auto owned = owned_.find(allocation.start); owned != owned_.end())
    owned->second.is_synchronous = is_synchronous;
}

ApiResult<unsigned> Allocator::host_flags(const void* pointer) const {
  const AllocationRef allocation = memory_.find(address_of(pointer));
  if (!allocation || !allocation->host_can_touch() || allocation->kind == MemoryKind::Managed)
    return invalid_value();
  const std::lock_guard lock(mutex_);
  const auto owned = owned_.find(allocation->start);
  if (owned == owned_.end()) return invalid_value();
  return owned->second.host_flags;
}

Failure Allocator::refuse_free(void* pointer, std::initializer_list<MemoryKind> kinds,
                               const HostCallRef& call) {
  const DeviceAddress address = address_of(pointer);
  device_.scheduler().settle();  // the first free may still be in a stream
  const AllocationRef old = memory_.find_nearest(address);
  if (!old || !old->released || old->start != address)
    return invalid_value(why_not_freed(address, old && old->contains(address) ? old.get() : nullptr));
  if (ended_with_its_context(*old)) return explained(invalid_value());
  if (std::ranges::count(kinds, old->kind) == 0) return invalid_value(why_not_freed(address, old.get()));
  device_.log().record(double_free_finding(call, *old));
  return explained(invalid_value());
}

ApiResult<AllocationRef> Allocator::take(void* pointer, std::initializer_list<MemoryKind> kinds,
                                         const HostCallRef& call) {
  std::unique_lock lock(mutex_);
  const auto owned = owned_.find(address_of(pointer));
  if (owned == owned_.end() || std::ranges::count(kinds, owned->second.allocation->kind) == 0) {
    lock.unlock();
    return refuse_free(pointer, kinds, call);
  }
  has_freed_ = true;
  if (owned->second.pool) owned->second.pool->give_back(owned->second.allocation->bytes);
  return owned_.extract(owned).mapped().allocation;
}

ApiResult<> Allocator::free_now(void* pointer, std::initializer_list<MemoryKind> kinds,
                                const HostCallRef& call) {
  if (auto allowed = device_.captures().check_unsafe_call(); !allowed || pointer == nullptr) return allowed;
  const DeviceAddress address = address_of(pointer);
  DriverContext& current = DriverContexts::current_or_primary();
  const auto planned = device_.graph_memory().find(address);
  if (planned && planned->plan->start == address && std::ranges::count(kinds, MemoryKind::Device) != 0 &&
      device_.graph_memory().is_owned(*planned)) {
    if (auto synchronized = device_.synchronize(current); !synchronized) return synchronized;
    device_.graph_memory().disown(*planned);
    device_.graph_memory().unmap(*planned, call);
    return {};
  }
  const AllocationRef live = memory_.find(address);
  const DriverContext* context = live ? context_of(*live) : nullptr;
  if (context != nullptr && live->start == address && std::ranges::count(kinds, live->kind) != 0) {
    if (auto synchronized = device_.synchronize(*context); !synchronized) return synchronized;
  }
  const auto taken = take(pointer, kinds, call);
  if (!taken) return taken.error();
  const auto release = [this, allocation = *taken, call] { memory_.release(allocation, call); };
  if (context != nullptr) {
    release();
  } else {
    // The host does not wait for a pool's memory. Whether a kernel still has it must not depend on timing.
    const OperationRef operation = make_operation(Work::Brief, release, call);
    operation->waits_unseen = true;
    device_.submit_after_all(current, operation);
  }
  return {};
}

ApiResult<> Allocator::free_device(void* pointer, const HostCallRef& call) {
  if (pool_of(pointer))
    return free_now(pointer, {MemoryKind::Device, MemoryKind::Managed, MemoryKind::Pinned}, call);
  return free_now(pointer, {MemoryKind::Device, MemoryKind::Managed}, call);
}

ApiResult<> Allocator::free_array(DeviceAddress texels, const HostCallRef& call) {
  return free_now(pointer_to(texels), {MemoryKind::Array}, call);
}

ApiResult<> Allocator::free_pinned(void* pointer, const HostCallRef& call) {
  return free_now(pointer, {MemoryKind::Pinned}, call);
}

ApiResult<> Allocator::unregister_host(void* pointer, const HostCallRef& call) {
  if (pointer == nullptr) return invalid_value("the pointer is null");
  if (!memory_.find(address_of(pointer)))
    return Failure{Status::NotRegistered, "the memory is not registered"};
  return free_now(pointer, {MemoryKind::Registered}, call);
}

ApiResult<> Allocator::free_in_order(void* pointer, Stream& stream, const HostCallRef& call) {
  const bool is_capturing = device_.captures().is_capturing(stream);
  if (auto allowed = is_capturing ? ApiResult<>{} : device_.captures().check_unsafe_call();
      !allowed || pointer == nullptr)
    return allowed;
  const auto planned = device_.graph_memory().find(address_of(pointer));
  if (planned && planned->plan->start == address_of(pointer) &&
      (is_capturing || device_.graph_memory().is_owned(*planned))) {
    return discard(device_.enqueue(stream, FreeAction{planned}, call));
  }
  if (is_capturing) return invalid_value("a graph can free only what a graph has allocated");

  const std::shared_ptr<Pool> pool = pool_of(pointer);
  if (const AllocationRef live = memory_.find(address_of(pointer));
      live && live->kind == MemoryKind::Managed && !pool)
    return Failure{Status::NotSupported, why_not_freed(live->start, live.get())};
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

ApiResult<> Allocator::destroy_pool(const void* handle) {
  const std::shared_ptr<Pool> pool = device_.pools().find(handle);
  if (!pool || pool->state().is_default) return invalid_value();
  device_.pools().remove(handle);
  const std::lock_guard lock(mutex_);
  std::erase_if(current_pools_, [&](const auto& entry) { return entry.second == pool; });
  return {};
}

void Allocator::set_open_to_device(Pool& pool, bool is_open) {
  if (pool.change([&](PoolState& state) { return std::exchange(state.is_open_to_device, is_open); }) ==
      is_open)
    return;
  device_.scheduler().settle();
  const std::lock_guard lock(mutex_);
  for (const auto& [address, owned] : owned_) {
    if (owned.pool.get() == &pool)
      memory_.protect(owned.allocation, is_open ? Protection::Open : Protection::Closed);
  }
}

std::shared_ptr<Pool> Allocator::pool_of(const void* pointer) const {
  const AllocationRef allocation = memory_.find(address_of(pointer));
  const std::lock_guard lock(mutex_);
  const auto owned = allocation ? owned_.find(allocation->start) : owned_.end();
  return owned != owned_.end() ? owned->second.pool : nullptr;
}

void Allocator::release_ended(const HostCallRef& call) {
  if (!DriverContexts::get().any_is_active()) {
    for (const auto& allocation : device_.graph_memory().owned()) {
      device_.graph_memory().disown(*allocation);
      device_.graph_memory().unmap(*allocation, call);
    }
    memory_.heap().reset(call);
  }
  const std::lock_guard lock(mutex_);
  context_ends_.insert(call->sequence);
  std::erase_if(owned_, [&](const auto& entry) {
    if (has_ended(entry.second.context)) memory_.release(entry.second.allocation, call);
    return has_ended(entry.second.context);
  });
}

Ownership Allocator::ownership() {
  if (device_.fails_waits()) return {};  // every free has failed since
  const std::lock_guard lock(mutex_);
  Ownership ownership{.has_freed_any = has_freed_};
  for (const auto& [address, owned] : owned_) {
    // An interpreter leaves its objects to the exit.
    if (owned.allocation->kind != MemoryKind::Registered && !is_from_script(owned.allocation->call))
      ownership.unfreed.push_back(owned.allocation);
  }
  for (const auto& allocation : device_.graph_memory().owned()) ownership.unfreed.push_back(allocation->plan);
  return ownership;
}

}  // namespace ptxemu::runtime
