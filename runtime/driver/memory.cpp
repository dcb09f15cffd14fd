// Allocating, freeing and setting memory.
#include "runtime/core/environment.h"
#include "runtime/cudart/copying.h"
#include "runtime/driver/core_call.h"

using namespace ptxemu;
using namespace ptxemu::runtime;
using namespace ptxemu::runtime::driver;

namespace {

CUresult give_up(const char* name, void* start, cudaError_t (*release)(void*)) {
  return forward(moves_or_frees(name), Needs::NoDeadContext, [&] { return release(start); });
}

// The width is in elements.
template <class Element>
CUresult set_rows(const char* name, CUdeviceptr to, size_t pitch, Element value, size_t width, size_t height,
                  Call kind = Call::Synchronous, CUstream handle = nullptr) {
  return on_stream(moves_or_frees(name), handle, [&](ApiCall& call, Stream& stream) -> ApiResult<> {
    const Extent extent{width * sizeof value, height};
    const bool is_aligned = to % sizeof value == 0 && (height <= 1 || pitch % sizeof value == 0);
    if (width > visible_gpu().memory_bytes ||
        (!is_empty(extent) && (!is_aligned || (height > 1 && pitch < extent.row_bytes)))) {
      return refuse_transfer(call.device(), call.record(), to,
                             invalid_value("its address, width and pitch do not fit its elements"));
    }
    return set(call.device(), stream,
               {{to, pitch, pitch * height}, extent, value, sizeof value, call.record()},
               settle_call(call, stream, kind, {{to}}));
  });
}

}  // namespace

CUresult cuMemAlloc(CUdeviceptr* address, size_t bytes) {
  return forward(__func__,
                 [&] { return bytes == 0 ? cudaErrorInvalidValue : cudaMalloc(pointer(address), bytes); });
}

CUresult cuMemAllocPitch(CUdeviceptr* address, size_t* pitch, size_t row_bytes, size_t rows,
                         unsigned element_bytes) {
  return forward(__func__, [&] {
    if (row_bytes == 0 || rows == 0 || (element_bytes != 4 && element_bytes != 8 && element_bytes != 16))
      return cudaErrorInvalidValue;
    return cudaMallocPitch(pointer(address), pitch, row_bytes, rows);
  });
}

CUresult cuMemAllocManaged(CUdeviceptr* address, size_t bytes, unsigned flags) {
  return forward(__func__, [&] {
    if (bytes == 0) return cudaErrorInvalidValue;
    return cudaMallocManaged(pointer(address), bytes, flags);
  });
}

CUresult cuMemAllocHost(void** start, size_t bytes) {
  return forward(__func__, [&] { return cuMemHostAlloc(start, bytes, 0); });
}

CUresult cuMemFree(CUdeviceptr address) { return give_up(__func__, pointer(address), cudaFree); }

CUresult cuMemFreeHost(void* start) { return give_up(__func__, start, cudaFreeHost); }

CUresult cuMemHostUnregister(void* start) { return give_up(__func__, start, cudaHostUnregister); }

CUresult cuMemFreeAsync(CUdeviceptr address, CUstream stream) {
  return forward(moves_or_frees(__func__), stream, [&] { return cudaFreeAsync(pointer(address), stream); });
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
