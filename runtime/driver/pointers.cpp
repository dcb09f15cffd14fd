// What the driver says of a pointer.
#include <cstring>

#include "runtime/driver/address_ranges.h"

using namespace ptxemu;
using namespace ptxemu::runtime;
using namespace ptxemu::runtime::driver;

namespace {

// Memory that CUDA does not know has the defaults.
struct Pointee {
  AllocationRef allocation;
  std::shared_ptr<Pool> pool;
  DriverContext* context = nullptr;
  std::optional<Span> range;  // the allocation, or the reservation
  Span mapping;
  Protection protection = Protection::Closed;
  bool is_synchronous = false;

  bool is(MemoryKind kind) const { return allocation && allocation->kind == kind; }
};

Pointee find_pointee(ApiCall& call, CUdeviceptr address) {
  const DeviceMemory::Mapping whole = call.memory().map_whole(address);
  Pointee it{whole.allocation};
  if (whole) {
    it.pool = call.allocator().pool_of(pointer(address));
    it.context =
        it.allocation->name.empty() ? call.allocator().context_of(*it.allocation) : &ApiCall::context();
    it.range = it.mapping = {raw(it.allocation->start), it.allocation->bytes};
    it.protection = whole.protection_of(address, 1);
    it.is_synchronous = call.allocator().is_synchronous(*it.allocation);
  }
  if (const auto place = find_virtual_place(address)) {
    it.range = place->reservation;
    it.mapping = place->mapping;
  }
  return it;
}

template <class T>
ApiResult<> put(void* out, T value) {
  if (out == nullptr) return invalid_value();
  std::memcpy(out, &value, sizeof(T));
  return {};
}

// Their sizes are an H100's.
ApiResult<> put_attribute(void* out, CUpointer_attribute attribute, CUdeviceptr address, const Pointee& it) {
  const bool is_known = it.allocation != nullptr;
  const bool is_plain = it.is(MemoryKind::Device) && it.context != nullptr;
  const bool is_closed = it.protection == Protection::Closed;
  switch (attribute) {
    case CU_POINTER_ATTRIBUTE_CONTEXT: return put(out, static_cast<void*>(it.context));
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
      if (it.is(MemoryKind::Pinned) || it.is(MemoryKind::Registered)) return put(out, CU_MEMORYTYPE_HOST);
      return put(out, is_known ? CU_MEMORYTYPE_DEVICE : CUmemorytype{});
    case CU_POINTER_ATTRIBUTE_DEVICE_POINTER: return put(out, is_closed ? 0 : address);
    case CU_POINTER_ATTRIBUTE_HOST_POINTER:
      return put(out, !is_known || it.allocation->host_can_touch() ? address : 0);
    case CU_POINTER_ATTRIBUTE_BUFFER_ID:
    case CU_POINTER_ATTRIBUTE_MEMORY_BLOCK_ID:
      return put<uint64_t>(out, is_known && it.allocation->call ? it.allocation->call->sequence + 1 : 0);
    case CU_POINTER_ATTRIBUTE_IS_MANAGED: return put<unsigned>(out, it.is(MemoryKind::Managed));
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL: return put<int>(out, is_known ? 0 : CU_DEVICE_INVALID);
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
      return it.range ? put(out, it.pool && is_closed ? 0 : it.range->start) : ApiResult<>{};
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE: return it.range ? put(out, it.range->bytes) : ApiResult<>{};
    case CU_POINTER_ATTRIBUTE_MAPPING_BASE_ADDR: return put(out, it.mapping.start);
    case CU_POINTER_ATTRIBUTE_MAPPING_SIZE: return put(out, it.mapping.bytes);
    case CU_POINTER_ATTRIBUTE_MAPPED: return put<unsigned>(out, is_known);
    case CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE:
    case CU_POINTER_ATTRIBUTE_IS_GPU_DIRECT_RDMA_CAPABLE:
    case CU_POINTER_ATTRIBUTE_IS_HW_DECOMPRESS_CAPABLE: return put<unsigned>(out, is_plain);
    case CU_POINTER_ATTRIBUTE_SYNC_MEMOPS: return put<unsigned>(out, it.is_synchronous);
    case CU_POINTER_ATTRIBUTE_ALLOWED_HANDLE_TYPES: return put<uint64_t>(out, CU_MEM_HANDLE_TYPE_NONE);
    case CU_POINTER_ATTRIBUTE_ACCESS_FLAGS:
      return put<unsigned>(out, access_of(it.pool ? Protection::Open : it.protection));
    case CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE: return put(out, static_cast<void*>(it.pool.get()));
    case CU_POINTER_ATTRIBUTE_P2P_TOKENS: return unsupported("a pointer's tokens for RDMA are not supported");
  }
  return invalid_value();
}

}  // namespace

CUresult cuMemGetAddressRange(CUdeviceptr* start, size_t* bytes, CUdeviceptr address) {
  return driver_api(__func__, [&](ApiCall& call) -> ApiResult<> {
    if (start == nullptr && bytes == nullptr) return {};
    const Pointee it = find_pointee(call, address);
    if (it.protection == Protection::Closed) return Failure{Status::NotFound};
    if (start != nullptr) *start = it.mapping.start;
    if (bytes != nullptr) *bytes = it.mapping.bytes;
    return {};
  });
}

CUresult cuPointerGetAttribute(void* out, CUpointer_attribute attribute, CUdeviceptr address) {
  return device_wide_api(__func__, [&](ApiCall& call) -> ApiResult<> {
    const Pointee it = find_pointee(call, address);
    if (!it.allocation) return invalid_value();
    const bool is_devices = attribute == CU_POINTER_ATTRIBUTE_DEVICE_POINTER;
    const DriverContext* current = DriverContexts::current();
    if (is_devices && (current == nullptr || !current->is_active)) return Failure{Status::InvalidContext};
    if (auto given = put_attribute(out, attribute, address, it); !given) return given;
    if (attribute == CU_POINTER_ATTRIBUTE_HOST_POINTER) return require(it.allocation->host_can_touch());
    return require(!is_devices || it.protection != Protection::Closed);
  });
}

CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute* attributes, void** outs,
                                CUdeviceptr address) {
  return device_wide_api(__func__, [&](ApiCall& call) -> ApiResult<> {
    if (attributes == nullptr || outs == nullptr) return invalid_value();
    const Pointee it = find_pointee(call, address);
    for (unsigned i = 0; i < count; ++i) {
      if (auto given = put_attribute(outs[i], attributes[i], address, it); !given) return given;
    }
    return {};
  });
}

CUresult cuPointerSetAttribute(const void* value, CUpointer_attribute attribute, CUdeviceptr address) {
  return device_wide_api(__func__, unsafe([&](ApiCall& call) -> ApiResult<> {
                           const AllocationRef allocation = call.memory().find(DeviceAddress{address});
                           if (value == nullptr || attribute != CU_POINTER_ATTRIBUTE_SYNC_MEMOPS ||
                               !allocation || has_ended(DriverContexts::current()))
                             return invalid_value();
                           call.allocator().set_synchronous(*allocation,
                                                            *static_cast<const uint8_t*>(value) != 0);
                           return {};
                         }));
}
