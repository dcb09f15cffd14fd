#include "runtime/core/allocator.h"

#include <fmt/core.h>

#include <algorithm>

#include "runtime/core/h100.h"
#include "runtime/core/host_findings.h"

namespace ptxemu::runtime {

Outcome<void*> Allocator::allocate(const AllocationRequest& request, unsigned host_flags) {
  if (request.bytes == 0) return static_cast<void*>(nullptr);
  const auto allocation = memory_.allocate(request);
  if (!allocation) {
    const Failure failure{
        Status::OutOfMemory,
        fmt::format("it asked for {} bytes, with {} free, and gave a null pointer", request.bytes,
                    h100::kMemoryBytes - std::min(h100::kMemoryBytes, memory_.bytes_in_use()))};
    device_.log().remember(
        {.call = request.call, .message = describe_failure(*request.call, failure), .gave_null = true});
    return failure;
  }
  const std::lock_guard lock(mutex_);
  owned_[(*allocation)->start] = {*allocation, host_flags};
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
  if (auto synchronized = device_.synchronize(); !synchronized) return synchronized;
  const auto allocation = take(pointer, kinds, call);
  if (!allocation) return allocation.error();
  memory_.release(*allocation, call);
  return {};
}

Outcome<> Allocator::free_device(void* pointer, const HostCallRef& call) {
  return free_now(pointer, {MemoryKind::Device, MemoryKind::Managed}, call);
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
  const auto taken = take(pointer, {MemoryKind::Device}, call);
  if (!taken) return taken.error();
  device_.scheduler().submit(stream, Work::Brief,
                             [this, allocation = *taken, call] { memory_.release(allocation, call); });
  return {};
}

void Allocator::free_all(const HostCallRef& call) {
  const std::lock_guard lock(mutex_);
  for (const auto& [address, owned] : std::exchange(owned_, {})) memory_.release(owned.allocation, call);
}

void Allocator::report_leaks() {
  if (!device_.log().checks(FindingKind::Leak)) return;
  if (device_.has_faulted()) return;  // every free has failed since
  const std::lock_guard lock(mutex_);
  std::map<uint64_t, AllocationRef> by_age;
  for (const auto& [address, owned] : owned_) {
    if (owned.allocation->kind != MemoryKind::Registered)
      by_age[owned.allocation->call->sequence] = owned.allocation;
  }
  for (const auto& [sequence, allocation] : by_age) device_.log().record(leak_finding(*allocation));
}

}  // namespace ptxemu::runtime
