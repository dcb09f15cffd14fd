// Allocating, freeing, setting, and asking about memory.
#include <algorithm>
#include <cstring>
#include <span>

#include "runtime/core/driver_contexts.h"
#include "runtime/core/h100.h"
#include "runtime/core/transfers.h"
#include "runtime/driver/core_call.h"

using namespace ptxemu;
using namespace ptxemu::runtime;
using namespace ptxemu::runtime::driver;

namespace {

// The runtime may have freed it already.
template <cudaError_t (*release)(void*)>
void release_if_live(void* start) {
  device_api("cuCtxDestroy", [&](ApiCall& call) -> Outcome<> {
    const AllocationRef allocation = call.memory().find(address_of(start));
    if (allocation && allocation->start == address_of(start)) release(start);
    return {};
  });
}

template <cudaError_t (*release)(void*)>
cudaError_t adopt(cudaError_t allocation, void* const* start) {
  if (allocation == cudaSuccess) DriverContexts::get().adopt(*start, release_if_live<release>);
  return allocation;
}

CUresult give_up(const char* name, void* start, cudaError_t (*release)(void*)) {
  return forward_handle(name, [&] {
    const cudaError_t error = release(start);
    if (error == cudaSuccess) DriverContexts::get().disown(start);
    return error;
  });
}

// The width is in elements.
template <class Element>
CUresult set_rows(const char* name, CUdeviceptr to, size_t pitch, Element value, size_t width, size_t height,
                  Call kind = Call::Synchronous, CUstream handle = nullptr) {
  return driver_api(
      name, is_default_stream(handle) ? Needs::Context : Needs::Initialization,
      [&](ApiCall& call) -> Outcome<> {
        const auto stream = call.stream(handle);
        if (!stream) return stream.error();
        const Extent extent{width * sizeof value, height};
        const bool is_aligned = to % sizeof value == 0 && (height <= 1 || pitch % sizeof value == 0);
        if (!is_aligned || width > h100::kMemoryBytes || (height > 1 && pitch < extent.row_bytes)) {
          return refuse_transfer(call.device(), call.record(), to,
                                 invalid_value("its address, width and pitch do not fit its elements"));
        }
        return set(call.device(), **stream,
                   {{to, pitch, pitch * height}, extent, value, sizeof value, call.record()}, kind);
      });
}

template <class T>
Outcome<> put(void* out, T value) {
  if (out == nullptr) return invalid_value();
  std::memcpy(out, &value, sizeof(T));
  return {};
}

// Memory that CUDA does not know has the attributes of an empty allocation. Their sizes are an H100's.
Outcome<> get_attribute(void* out, CUpointer_attribute attribute, CUdeviceptr address,
                        const AllocationRef& known) {
  const Allocation none;
  const Allocation& allocation = known ? *known : none;
  const bool is_host = allocation.kind == MemoryKind::Pinned || allocation.kind == MemoryKind::Registered;
  const bool is_plain = known && allocation.kind == MemoryKind::Device;
  switch (attribute) {
    case CU_POINTER_ATTRIBUTE_CONTEXT:
      return put(out, known ? DriverContexts::get().owner(pointer_to(allocation.start)) : nullptr);
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
      return put<unsigned>(out, !known    ? CUmemorytype{}
                                : is_host ? CU_MEMORYTYPE_HOST
                                          : CU_MEMORYTYPE_DEVICE);
    case CU_POINTER_ATTRIBUTE_DEVICE_POINTER: return put(out, known ? address : 0);
    case CU_POINTER_ATTRIBUTE_HOST_POINTER:
      return put(out, !known || allocation.host_can_touch() ? address : 0);
    case CU_POINTER_ATTRIBUTE_BUFFER_ID:
    case CU_POINTER_ATTRIBUTE_MEMORY_BLOCK_ID:
      return put<uint64_t>(out, allocation.call ? allocation.call->sequence : 0);
    case CU_POINTER_ATTRIBUTE_IS_MANAGED: return put<unsigned>(out, allocation.kind == MemoryKind::Managed);
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL: return put<int>(out, known ? 0 : CU_DEVICE_INVALID);
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
    case CU_POINTER_ATTRIBUTE_MAPPING_BASE_ADDR: return known ? put(out, allocation.start) : Outcome<>{};
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE:
    case CU_POINTER_ATTRIBUTE_MAPPING_SIZE: return known ? put(out, allocation.bytes) : Outcome<>{};
    case CU_POINTER_ATTRIBUTE_MAPPED: return put<unsigned>(out, known != nullptr);
    case CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE:
    case CU_POINTER_ATTRIBUTE_IS_GPU_DIRECT_RDMA_CAPABLE: return put<unsigned>(out, is_plain);
    case CU_POINTER_ATTRIBUTE_SYNC_MEMOPS:
    case CU_POINTER_ATTRIBUTE_IS_HW_DECOMPRESS_CAPABLE: return put<unsigned>(out, 0);
    case CU_POINTER_ATTRIBUTE_ALLOWED_HANDLE_TYPES: return put<uint64_t>(out, CU_MEM_HANDLE_TYPE_NONE);
    case CU_POINTER_ATTRIBUTE_ACCESS_FLAGS:
      return put<unsigned>(
          out, known ? CU_POINTER_ATTRIBUTE_ACCESS_FLAG_READWRITE : CU_POINTER_ATTRIBUTE_ACCESS_FLAG_NONE);
    case CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE:
    case CU_POINTER_ATTRIBUTE_P2P_TOKENS:
      return unsupported("pointer attribute " + std::to_string(attribute) + " is not supported");
  }
  return invalid_value();
}

}  // namespace

CUresult cuMemAlloc(CUdeviceptr* address, size_t bytes) {
  return forward(__func__, [&] {
    return bytes == 0 ? cudaErrorInvalidValue
                      : adopt<cudaFree>(cudaMalloc(pointer(address), bytes), pointer(address));
  });
}

CUresult cuMemAllocPitch(CUdeviceptr* address, size_t* pitch, size_t row_bytes, size_t rows,
                         unsigned element_bytes) {
  return forward(__func__, [&] {
    if (row_bytes == 0 || rows == 0 || (element_bytes != 4 && element_bytes != 8 && element_bytes != 16))
      return cudaErrorInvalidValue;
    return adopt<cudaFree>(cudaMallocPitch(pointer(address), pitch, row_bytes, rows), pointer(address));
  });
}

CUresult cuMemAllocManaged(CUdeviceptr* address, size_t bytes, unsigned flags) {
  return forward(__func__, [&] {
    if (bytes == 0) return cudaErrorInvalidValue;
    return adopt<cudaFree>(cudaMallocManaged(pointer(address), bytes, flags), pointer(address));
  });
}

CUresult cuMemHostAlloc(void** start, size_t bytes, unsigned flags) {
  return forward(__func__, [&] { return adopt<cudaFreeHost>(cudaHostAlloc(start, bytes, flags), start); });
}

CUresult cuMemAllocHost(void** start, size_t bytes) {
  return forward(__func__, [&] { return cuMemHostAlloc(start, bytes, 0); });
}

CUresult cuMemHostRegister(void* start, size_t bytes, unsigned flags) {
  return forward(__func__,
                 [&] { return adopt<cudaHostUnregister>(cudaHostRegister(start, bytes, flags), &start); });
}

CUresult cuMemFree(CUdeviceptr address) { return give_up(__func__, pointer(address), cudaFree); }

CUresult cuMemFreeHost(void* start) { return give_up(__func__, start, cudaFreeHost); }

CUresult cuMemHostUnregister(void* start) { return give_up(__func__, start, cudaHostUnregister); }

CUresult cuMemFreeAsync(CUdeviceptr address, CUstream stream) {
  return forward(__func__, stream, [&] {
    DriverContexts::get().disown(pointer(address));
    return cudaFreeAsync(pointer(address), stream);
  });
}

CUresult cuMemGetAddressRange(CUdeviceptr* start, size_t* bytes, CUdeviceptr address) {
  return driver_api(__func__, [&](ApiCall& call) -> Outcome<> {
    if (start == nullptr && bytes == nullptr) return {};
    const AllocationRef allocation = call.memory().find(DeviceAddress{address});
    if (!allocation) return Failure{Status::NotFound};
    if (start != nullptr) *start = raw(allocation->start);
    if (bytes != nullptr) *bytes = allocation->bytes;
    return {};
  });
}

CUresult cuPointerGetAttribute(void* out, CUpointer_attribute attribute, CUdeviceptr address) {
  return driver_api(__func__, Needs::Initialization, [&](ApiCall& call) -> Outcome<> {
    const AllocationRef allocation = call.memory().find(DeviceAddress{address});
    if (!allocation || (attribute == CU_POINTER_ATTRIBUTE_HOST_POINTER && !allocation->host_can_touch()))
      return invalid_value();
    return get_attribute(out, attribute, address, allocation);
  });
}

CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute* attributes, void** outs,
                                CUdeviceptr address) {
  return driver_api(__func__, Needs::Initialization, [&](ApiCall& call) -> Outcome<> {
    if (attributes == nullptr || outs == nullptr) return invalid_value();
    const AllocationRef allocation = call.memory().find(DeviceAddress{address});
    for (unsigned i = 0; i < count; ++i) {
      if (auto given = get_attribute(outs[i], attributes[i], address, allocation); !given) return given;
    }
    return {};
  });
}

// The one that can be set matters only to other devices on the bus.
CUresult cuPointerSetAttribute(const void* value, CUpointer_attribute attribute, CUdeviceptr address) {
  return driver_api(__func__, Needs::Initialization, [&](ApiCall& call) {
    return require(value != nullptr && attribute == CU_POINTER_ATTRIBUTE_SYNC_MEMOPS &&
                   call.memory().find(DeviceAddress{address}));
  });
}

#define MEMSETS(bits, Element)                                                                    \
  CUresult cuMemsetD##bits##_v2(CUdeviceptr to, Element value, size_t count) {                    \
    return set_rows(__func__, to, 0, value, count, 1);                                            \
  }                                                                                               \
  CUresult cuMemsetD##bits##Async(CUdeviceptr to, Element value, size_t count, CUstream stream) { \
    return set_rows(__func__, to, 0, value, count, 1, Call::Asynchronous, stream);                \
  }                                                                                               \
  CUresult cuMemsetD2D##bits##_v2(CUdeviceptr to, size_t pitch, Element value, size_t width,      \
                                  size_t height) {                                                \
    return set_rows(__func__, to, pitch, value, width, height);                                   \
  }                                                                                               \
  CUresult cuMemsetD2D##bits##Async(CUdeviceptr to, size_t pitch, Element value, size_t width,    \
                                    size_t height, CUstream stream) {                             \
    return set_rows(__func__, to, pitch, value, width, height, Call::Asynchronous, stream);       \
  }

MEMSETS(8, unsigned char)
MEMSETS(16, unsigned short)
MEMSETS(32, unsigned)
