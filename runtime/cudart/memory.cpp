// Allocating, freeing, and asking about memory.

#include "runtime/core/environment.h"
#include "runtime/cudart/api.h"

using namespace ptxemu;
using namespace ptxemu::runtime;

namespace {

constexpr unsigned kHostAllocFlags = cudaHostAllocPortable | cudaHostAllocMapped | cudaHostAllocWriteCombined;
// No memory here is another device's, as cudaHostRegisterIoMemory would say.
constexpr unsigned kHostRegisterFlags =
    cudaHostRegisterPortable | cudaHostRegisterMapped | cudaHostRegisterReadOnly;

ApiResult<> allocate(ApiCall& call, void** pointer, AllocationRequest request, unsigned host_flags = 0) {
  if (pointer == nullptr) return invalid_value();
  *pointer = nullptr;
  request.call = call.record();
  return give_result(pointer, call.allocator().allocate(request, host_flags));
}

// A size that does not fit must fail, not wrap round to a small one.
uint64_t saturating_product(uint64_t a, uint64_t b) {
  uint64_t product = 0;
  return __builtin_mul_overflow(a, b, &product) ? UINT64_MAX : product;
}

ApiResult<> allocate_rows(ApiCall& call, void** pointer, size_t* pitch, size_t row_bytes, uint64_t rows) {
  if (pitch == nullptr) return invalid_value();
  const uint64_t units = row_bytes / kTextureAlignment + (row_bytes % kTextureAlignment != 0 ? 1 : 0);
  *pitch = saturating_product(units, kTextureAlignment);
  return allocate(call, pointer,
                  {.bytes = saturating_product(*pitch, rows), .pitch = *pitch, .row_bytes = row_bytes});
}

// Every pinned allocation is mapped, since addressing is unified.
ApiResult<> allocate_pinned(ApiCall& call, void** pointer, size_t bytes, unsigned flags) {
  if ((flags & ~kHostAllocFlags) != 0) return invalid_value();
  return allocate(call, pointer, {MemoryKind::Pinned, bytes}, flags | cudaHostAllocMapped);
}

cudaMemoryType type_of(MemoryKind kind) {
  if (kind == MemoryKind::Managed) return cudaMemoryTypeManaged;
  return kind == MemoryKind::Pinned || kind == MemoryKind::Registered ? cudaMemoryTypeHost
                                                                      : cudaMemoryTypeDevice;
}

}  // namespace

cudaError_t cudaMalloc(void** pointer, size_t bytes) {
  return sized_api(__func__, bytes == 0, [&](ApiCall& call) {
    return allocate(call, pointer, {MemoryKind::Device, bytes});
  });
}

cudaError_t cudaMallocPitch(void** pointer, size_t* pitch, size_t row_bytes, size_t rows) {
  return device_api(__func__,
                    [&](ApiCall& call) { return allocate_rows(call, pointer, pitch, row_bytes, rows); });
}

cudaError_t cudaMalloc3D(cudaPitchedPtr* box, cudaExtent extent) {
  return device_api(__func__, [&](ApiCall& call) -> ApiResult<> {
    if (box == nullptr) return invalid_value();
    *box = {.xsize = extent.width, .ysize = extent.height};
    return allocate_rows(call, &box->ptr, &box->pitch, extent.width,
                         saturating_product(extent.height, extent.depth));
  });
}

cudaError_t cudaMallocManaged(void** pointer, size_t bytes, unsigned flags) {
  return device_api(__func__, [&](ApiCall& call) -> ApiResult<> {
    if (flags != cudaMemAttachGlobal && flags != cudaMemAttachHost) return invalid_value();
    return allocate(call, pointer, {MemoryKind::Managed, bytes});
  });
}

cudaError_t cudaMallocHost(void** pointer, size_t bytes) {
  return device_api(__func__, [&](ApiCall& call) { return allocate_pinned(call, pointer, bytes, 0); });
}

cudaError_t cudaHostAlloc(void** pointer, size_t bytes, unsigned flags) {
  return device_api(__func__, [&](ApiCall& call) { return allocate_pinned(call, pointer, bytes, flags); });
}

cudaError_t cudaFree(void* pointer) {
  return device_api(moves_or_frees(__func__),
                    [&](ApiCall& call) { return call.allocator().free_device(pointer, call.record()); });
}

cudaError_t cudaFreeHost(void* pointer) {
  return device_api(moves_or_frees(__func__),
                    [&](ApiCall& call) { return call.allocator().free_pinned(pointer, call.record()); });
}

cudaError_t cudaHostRegister(void* pointer, size_t bytes, unsigned flags) {
  return device_api(__func__, [&](ApiCall& call) -> ApiResult<> {
    if ((flags & ~kHostRegisterFlags) != 0) return invalid_value();
    const Protection protection =
        (flags & cudaHostRegisterReadOnly) != 0 ? Protection::ReadOnly : Protection::Open;
    return call.allocator().register_host(pointer, bytes, flags | cudaHostRegisterMapped, protection,
                                          call.record());
  });
}

cudaError_t cudaHostUnregister(void* pointer) {
  return device_api(moves_or_frees(__func__),
                    [&](ApiCall& call) { return call.allocator().unregister_host(pointer, call.record()); });
}

cudaError_t cudaHostGetDevicePointer(void** on_device, void* on_host, unsigned flags) {
  return device_api(__func__, [&](ApiCall& call) -> ApiResult<> {
    const AllocationRef allocation = call.memory().find(address_of(on_host));
    if (flags != 0 || !allocation || !allocation->host_can_touch() || allocation->kind == MemoryKind::Managed)
      return invalid_value();
    return give(on_device, on_host);
  });
}

cudaError_t cudaHostGetFlags(unsigned* flags, void* pointer) {
  return device_api(__func__, [&](ApiCall& call) -> ApiResult<> {
    return give_result(flags, call.allocator().host_flags(pointer));
  });
}

cudaError_t cudaMemGetInfo(size_t* free_bytes, size_t* total_bytes) {
  return device_api(__func__, [&](ApiCall& call) -> ApiResult<> {
    if (free_bytes != nullptr) *free_bytes = call.allocator().free_bytes();
    if (total_bytes != nullptr) *total_bytes = visible_gpu().memory_bytes;
    return {};
  });
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* pointer) {
  return api(__func__, [&](ApiCall& call) {
    void* same = const_cast<void*>(pointer);
    const DeviceMemory::Mapping whole = call.memory().map_whole(raw(address_of(pointer)));
    const bool is_closed = whole.protection_of(raw(address_of(pointer)), 1) == Protection::Closed;
    AllocationRef allocation = whole.allocation;
    GraphMemory& graph_memory = call.device().graph_memory();
    if (const auto planned = graph_memory.find(address_of(pointer));
        planned && graph_memory.is_owned(*planned))
      allocation = planned->plan;
    if (!allocation)
      return give(attributes, {cudaMemoryTypeUnregistered, cudaInvalidDeviceId, nullptr, same});
    return give(attributes, {type_of(allocation->kind), 0, is_closed ? nullptr : same,
                             allocation->host_can_touch() ? same : nullptr});
  });
}
