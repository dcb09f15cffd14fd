// Stream-ordered allocation, and its pools.
#include <algorithm>
#include <span>

#include "runtime/cudart/api.h"

using namespace ptxemu;
using namespace ptxemu::runtime;

namespace {

// Pools belong to the device, and to no context.
cudaError_t pool_api(ApiName name, cudaMemPool_t handle, const auto& body) {
  return api(name, unsafe([&](ApiCall& call) -> ApiResult<> {
               const auto pool = call.device().pools().find(handle);
               if (!pool) return invalid_value();
               return body(call, *pool);
             }));
}

bool is_host(const cudaMemLocation& location) {
  return location.type == cudaMemLocationTypeHost ||
         (location.type == cudaMemLocationTypeHostNuma && location.id == 0);
}

bool is_device(const cudaMemLocation& location) {
  return location.type == cudaMemLocationTypeDevice && location.id == 0;
}

ApiResult<MemoryKind> kind_of(const cudaMemLocation* location, cudaMemAllocationType type) {
  if (location == nullptr) return invalid_value();
  const bool exists = is_device(*location) || is_host(*location);
  if (type == cudaMemAllocationTypeManaged && (exists || location->type == cudaMemLocationTypeNone))
    return MemoryKind::Managed;
  if (type != cudaMemAllocationTypePinned || !exists) return invalid_value();
  return is_device(*location) ? MemoryKind::Device : MemoryKind::Pinned;
}

cudaError_t get_pool(ApiName name, cudaMemPool_t* handle, const cudaMemLocation* location,
                     cudaMemAllocationType type, std::shared_ptr<Pool> (Allocator::*get)(MemoryKind)) {
  return api(name, [&](ApiCall& call) -> ApiResult<> {
    const auto kind = kind_of(location, type);
    if (!kind) return kind.error();
    return give(handle, reinterpret_cast<cudaMemPool_t>((call.allocator().*get)(*kind).get()));
  });
}

cudaError_t allocate(ApiName name, void** pointer, size_t bytes, std::optional<cudaMemPool_t> handle,
                     cudaStream_t stream_handle) {
  return stream_api(name, stream_handle, [&](ApiCall& call, Stream& stream) -> ApiResult<> {
    const auto pool = handle ? call.device().pools().find(*handle) : nullptr;
    if (pointer == nullptr || (handle && !pool)) return invalid_value();
    *pointer = nullptr;
    return give_result(pointer, call.allocator().allocate_in_order(pool, bytes, stream, call.record()));
  });
}

bool is_reuse_policy(cudaMemPoolAttr attribute) {
  return attribute >= cudaMemPoolReuseFollowEventDependencies &&
         attribute <= cudaMemPoolReuseAllowInternalDependencies;
}

// A high-water mark can only be reset.
ApiResult<> reset_mark(uint64_t& mark, uint64_t current, const void* value) {
  if (*static_cast<const uint64_t*>(value) != 0) return invalid_value();
  mark = current;
  return {};
}

}  // namespace

cudaError_t cudaMallocAsync(void** pointer, size_t bytes, cudaStream_t stream) {
  return allocate(__func__, pointer, bytes, std::nullopt, stream);
}

cudaError_t cudaMallocFromPoolAsync(void** pointer, size_t bytes, cudaMemPool_t pool, cudaStream_t stream) {
  return allocate(__func__, pointer, bytes, pool, stream);
}

cudaError_t cudaFreeAsync(void* pointer, cudaStream_t handle) {
  return stream_api(moves_or_frees(__func__), handle, [&](ApiCall& call, Stream& stream) {
    return call.allocator().free_in_order(pointer, stream, call.record());
  });
}

cudaError_t cudaMemPoolCreate(cudaMemPool_t* handle, const cudaMemPoolProps* properties) {
  return api(__func__, unsafe([&](ApiCall& call) -> ApiResult<> {
               if (handle == nullptr || properties == nullptr) return invalid_value();
               if ((properties->handleTypes & (cudaMemHandleTypeWin32 | cudaMemHandleTypeWin32Kmt)) != 0 ||
                   std::ranges::any_of(properties->reserved, std::identity()))
                 return invalid_value();
               const auto kind = kind_of(&properties->location, properties->allocType);
               if (!kind) return kind.error();
               auto pool =
                   std::make_shared<Pool>(PoolState{.kind = *kind,
                                                    .max_bytes = properties->maxSize,
                                                    .is_open_to_device = *kind != MemoryKind::Pinned});
               return give(handle, static_cast<cudaMemPool_t>(call.device().pools().add(std::move(pool))));
             }));
}

cudaError_t cudaMemPoolDestroy(cudaMemPool_t handle) {
  return api(__func__, unsafe([&](ApiCall& call) { return call.allocator().destroy_pool(handle); }));
}

cudaError_t cudaMemGetDefaultMemPool(cudaMemPool_t* pool, cudaMemLocation* location,
                                     cudaMemAllocationType type) {
  return get_pool(__func__, pool, location, type, &Allocator::default_pool);
}

cudaError_t cudaMemGetMemPool(cudaMemPool_t* pool, cudaMemLocation* location, cudaMemAllocationType type) {
  return get_pool(__func__, pool, location, type, &Allocator::current_pool);
}

cudaError_t cudaMemSetMemPool(cudaMemLocation* location, cudaMemAllocationType type, cudaMemPool_t handle) {
  return api(__func__, unsafe([&](ApiCall& call) -> ApiResult<> {
               const auto pool = call.device().pools().find(handle);
               const auto kind = kind_of(location, type);
               if (!pool || !kind || pool->state().kind != *kind) return invalid_value();
               call.allocator().set_current_pool(pool);
               return {};
             }));
}

cudaError_t cudaDeviceGetDefaultMemPool(cudaMemPool_t* pool, int device) {
  if (device != 0) return api(__func__, [&](ApiCall&) { return check_device(device); });
  cudaMemLocation location{cudaMemLocationTypeDevice, device};
  return cudaMemGetDefaultMemPool(pool, &location, cudaMemAllocationTypePinned);
}

cudaError_t cudaDeviceGetMemPool(cudaMemPool_t* pool, int device) {
  cudaMemLocation location{cudaMemLocationTypeDevice, device};
  return cudaMemGetMemPool(pool, &location, cudaMemAllocationTypePinned);
}

cudaError_t cudaDeviceSetMemPool(int device, cudaMemPool_t pool) {
  cudaMemLocation location{cudaMemLocationTypeDevice, device};
  return cudaMemSetMemPool(&location, cudaMemAllocationTypePinned, pool);
}

cudaError_t cudaMemPoolTrimTo(cudaMemPool_t handle, size_t bytes) {
  return pool_api(__func__, handle, [&](ApiCall&, Pool& pool) {
    pool.trim_to(bytes);
    return ApiResult<>{};
  });
}

cudaError_t cudaMemPoolGetAttribute(cudaMemPool_t handle, cudaMemPoolAttr attribute, void* value) {
  return pool_api(__func__, handle, [&](ApiCall&, Pool& pool) -> ApiResult<> {
    PoolState state = pool.state();
    if (is_reuse_policy(attribute))
      return give(static_cast<int*>(value), state.reuse_policies.try_emplace(attribute, 1).first->second);
    auto* bytes = static_cast<uint64_t*>(value);
    switch (attribute) {
      case cudaMemPoolAttrReleaseThreshold: return give(bytes, state.release_threshold);
      case cudaMemPoolAttrReservedMemCurrent: return give(bytes, state.reserved_bytes);
      case cudaMemPoolAttrReservedMemHigh: return give(bytes, state.most_reserved_bytes);
      case cudaMemPoolAttrUsedMemCurrent: return give(bytes, state.used_bytes);
      case cudaMemPoolAttrUsedMemHigh: return give(bytes, state.most_used_bytes);
      default: return invalid_value();
    }
  });
}

cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t handle, cudaMemPoolAttr attribute, void* value) {
  const auto set = [&](PoolState& state) -> ApiResult<> {
    if (value == nullptr) return invalid_value();
    if (is_reuse_policy(attribute))
      return give(&state.reuse_policies[attribute], *static_cast<int*>(value) != 0 ? 1 : 0);
    switch (attribute) {
      case cudaMemPoolAttrReleaseThreshold:
        return give(&state.release_threshold, *static_cast<uint64_t*>(value));
      case cudaMemPoolAttrReservedMemHigh:
        return reset_mark(state.most_reserved_bytes, state.reserved_bytes, value);
      case cudaMemPoolAttrUsedMemHigh: return reset_mark(state.most_used_bytes, state.used_bytes, value);
      default: return invalid_value();
    }
  };
  return pool_api(__func__, handle, [&](ApiCall&, Pool& pool) { return pool.change(set); });
}

cudaError_t cudaMemPoolSetAccess(cudaMemPool_t handle, const cudaMemAccessDesc* descriptions, size_t count) {
  return pool_api(__func__, handle, [&](ApiCall& call, Pool& pool) -> ApiResult<> {
    if (descriptions == nullptr && count != 0) return invalid_value();
    for (const cudaMemAccessDesc& access : std::span(descriptions, count)) {
      if (is_host(access.location) || access.flags == cudaMemAccessFlagsProtRead)
        return Failure{Status::NotSupported};  // by a device
      const bool opens = access.flags == cudaMemAccessFlagsProtReadWrite;
      if (!is_device(access.location) || (!opens && pool.state().kind != MemoryKind::Pinned))
        return Failure{Status::InvalidDevice};
      call.allocator().set_open_to_device(pool, opens);
    }
    return {};
  });
}

cudaError_t cudaMemPoolGetAccess(cudaMemAccessFlags* flags, cudaMemPool_t handle, cudaMemLocation* location) {
  return pool_api(__func__, handle, [&](ApiCall&, Pool& pool) -> ApiResult<> {
    if (location == nullptr || (!is_device(*location) && !is_host(*location))) return invalid_value();
    const PoolState state = pool.state();
    const bool is_open = is_device(*location) ? state.is_open_to_device : state.kind != MemoryKind::Device;
    return give(flags, is_open ? cudaMemAccessFlagsProtReadWrite : cudaMemAccessFlagsProtNone);
  });
}

cudaError_t cudaDeviceGetGraphMemAttribute(int device, cudaGraphMemAttributeType attribute, void* value) {
  return api(__func__, [&](ApiCall& call) -> ApiResult<> {
    if (device != 0) return check_device(device);
    // All that graphs have reserved counts as used until it is trimmed.
    const PoolState state = call.device().graph_memory().pool().state();
    auto* bytes = static_cast<uint64_t*>(value);
    switch (attribute) {
      case cudaGraphMemAttrUsedMemCurrent:
      case cudaGraphMemAttrReservedMemCurrent: return give(bytes, state.reserved_bytes);
      case cudaGraphMemAttrUsedMemHigh:
      case cudaGraphMemAttrReservedMemHigh: return give(bytes, state.most_reserved_bytes);
      default: return invalid_value();
    }
  });
}

cudaError_t cudaDeviceSetGraphMemAttribute(int device, cudaGraphMemAttributeType attribute, void* value) {
  return api(__func__, [&](ApiCall& call) -> ApiResult<> {
    if (device != 0) return check_device(device);
    if (value == nullptr ||
        (attribute != cudaGraphMemAttrUsedMemHigh && attribute != cudaGraphMemAttrReservedMemHigh))
      return invalid_value();
    return call.device().graph_memory().pool().change(
        [&](PoolState& state) { return reset_mark(state.most_reserved_bytes, state.reserved_bytes, value); });
  });
}

cudaError_t cudaDeviceGraphMemTrim(int device) {
  return api(__func__, [&](ApiCall& call) {
    if (device == 0) call.device().graph_memory().pool().trim_to(0);
    return check_device(device);
  });
}
