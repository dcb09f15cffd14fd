// Copies of one, two and three dimensions.
#include "runtime/driver/copies.h"

#include <algorithm>
#include <optional>

#include "emulator/machine/memory/memory.h"

namespace ptxemu::runtime::driver {
namespace {

// One side of a CUDA_MEMCPY3D.
struct Memcpy3dSide {
  CUmemorytype type{};
  const void* host = nullptr;
  CUdeviceptr device = 0;
  CUarray array = nullptr;
  size_t pitch = 0;
  cudaPos corner{};
  size_t rows = 0;  // in a slice
};

cudaError_t element_bytes_of(cudaArray_t array, size_t& bytes) {
  if (array == nullptr) return cudaSuccess;
  cudaChannelFormatDesc format{};
  const cudaError_t error = cudaArrayGetInfo(&format, nullptr, nullptr, array);
  bytes = std::max(1, (format.x + format.y + format.z + format.w) / 8);
  return error;
}

cudaError_t translate(const Memcpy3dSide& side, const cudaExtent& extent, cudaArray_t& array, cudaPos& corner,
                      cudaPitchedPtr& box, size_t& element_bytes) {
  corner = side.corner;
  if (side.type == CU_MEMORYTYPE_ARRAY) {
    array = reinterpret_cast<cudaArray_t>(side.array);
    if (const cudaError_t error = element_bytes_of(array, element_bytes); error != cudaSuccess) return error;
    corner.x /= element_bytes;
    return array != nullptr && side.corner.x % element_bytes == 0 ? cudaSuccess : cudaErrorInvalidValue;
  }
  if (side.type < CU_MEMORYTYPE_HOST || side.type > CU_MEMORYTYPE_UNIFIED) return cudaErrorInvalidValue;
  // The driver does without a pitch that is 0, and asks for a slice's height only where it steps by that.
  const bool is_one_slice = extent.depth == 1 && corner.z == 0;
  box = {.ptr = side.type == CU_MEMORYTYPE_HOST ? const_cast<void*>(side.host) : pointer(side.device),
         .pitch = side.pitch == 0 ? corner.x + extent.width : side.pitch,
         .xsize = extent.width,
         .ysize = side.rows == 0 || is_one_slice ? corner.y + extent.height : side.rows};
  return cudaSuccess;
}

cudaMemcpyKind kind_of(CUmemorytype to, CUmemorytype from) {
  if (to == CU_MEMORYTYPE_UNIFIED || from == CU_MEMORYTYPE_UNIFIED) return cudaMemcpyDefault;
  if (from == CU_MEMORYTYPE_HOST)
    return to == CU_MEMORYTYPE_HOST ? cudaMemcpyHostToHost : cudaMemcpyHostToDevice;
  return to == CU_MEMORYTYPE_HOST ? cudaMemcpyDeviceToHost : cudaMemcpyDeviceToDevice;
}

cudaError_t translate(const Memcpy3dSide& to, const Memcpy3dSide& from, const cudaExtent& extent,
                      cudaMemcpy3DParms& copy) {
  copy = {.extent = extent, .kind = kind_of(to.type, from.type)};
  // The runtime has no kind for a copy of which only one side is said to be the device's.
  for (const Memcpy3dSide& side : {to, from}) {
    cudaPointerAttributes known{};
    if (copy.kind == cudaMemcpyDefault && side.type == CU_MEMORYTYPE_DEVICE &&
        extent.width * extent.height * extent.depth != 0 &&
        cudaPointerGetAttributes(&known, pointer(side.device)) == cudaSuccess &&
        known.type == cudaMemoryTypeUnregistered && !DeviceMemory::in_device_range(side.device))
      return cudaErrorInvalidValue;
  }
  size_t element_bytes = 1;
  cudaError_t error = translate(from, extent, copy.srcArray, copy.srcPos, copy.srcPtr, element_bytes);
  if (error == cudaSuccess)
    error = translate(to, extent, copy.dstArray, copy.dstPos, copy.dstPtr, element_bytes);
  if (error == cudaSuccess && extent.width % element_bytes != 0) return cudaErrorInvalidValue;
  copy.extent.width /= element_bytes;
  return error;
}

// For CUDA_MEMCPY2D, CUDA_MEMCPY3D and CUDA_MEMCPY3D_PEER.
template <class Box>
cudaError_t translate(const Box* it, cudaMemcpy3DParms& copy) {
  if (it == nullptr) return cudaErrorInvalidValue;
  Memcpy3dSide to{it->dstMemoryType, it->dstHost,  it->dstDevice,
                  it->dstArray,      it->dstPitch, {it->dstXInBytes, it->dstY}};
  Memcpy3dSide from{it->srcMemoryType, it->srcHost,  it->srcDevice,
                    it->srcArray,      it->srcPitch, {it->srcXInBytes, it->srcY}};
  cudaExtent extent{it->WidthInBytes, it->Height, 1};
  if constexpr (requires { it->Depth; }) {
    if (it->srcLOD != 0 || it->dstLOD != 0) return cudaErrorInvalidValue;
    to.corner.z = it->dstZ;
    to.rows = it->dstHeight;
    from.corner.z = it->srcZ;
    from.rows = it->srcHeight;
    extent.depth = it->Depth;
  }
  return translate(to, from, extent, copy);
}

struct Row {
  Memcpy3dSide to;
  Memcpy3dSide from;
  size_t bytes = 0;
};

cudaError_t translate(const Row& row, cudaMemcpy3DParms& copy) {
  return translate(row.to, row.from, {row.bytes, 1, 1}, copy);
}

Memcpy3dSide in_array(CUarray array, size_t offset) {
  return {.type = CU_MEMORYTYPE_ARRAY, .array = array, .corner = {offset, 0, 0}};
}
Memcpy3dSide on_host(const void* start) { return {.type = CU_MEMORYTYPE_HOST, .host = start}; }
Memcpy3dSide on_device(CUdeviceptr start) { return {.type = CU_MEMORYTYPE_DEVICE, .device = start}; }

// A stream is given to the calls whose names end in Async.
using Ordering = std::optional<CUstream>;

Needs needs_of(Ordering stream) {
  return is_default_stream(stream.value_or(nullptr)) ? Needs::Context : Needs::NoDeadContext;
}

CUresult copy_box(const char* name, const auto& description, Ordering stream = std::nullopt) {
  return forward(moves_or_frees(name), needs_of(stream), [&] {
    cudaMemcpy3DParms copy{};
    if (const cudaError_t error = translate(description, copy); error != cudaSuccess) return error;
    return stream ? cudaMemcpy3DAsync(&copy, *stream) : cudaMemcpy3D(&copy);
  });
}

CUresult copy_bytes(const char* name, void* to, const void* from, size_t bytes, cudaMemcpyKind kind,
                    Ordering stream = std::nullopt) {
  return forward(moves_or_frees(name), needs_of(stream), [&] {
    return stream ? cudaMemcpyAsync(to, from, bytes, kind, *stream) : cudaMemcpy(to, from, bytes, kind);
  });
}

CUmemorytype type_of(cudaArray_t array, cudaMemcpyKind kind, cudaMemcpyKind host_only_here) {
  if (array != nullptr) return CU_MEMORYTYPE_ARRAY;
  if (kind == cudaMemcpyDefault) return CU_MEMORYTYPE_UNIFIED;
  return kind == cudaMemcpyHostToHost || kind == host_only_here ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE;
}

}  // namespace

cudaError_t to_runtime(const CUDA_MEMCPY3D* copy, cudaMemcpy3DParms& translated) {
  return translate(copy, translated);
}

cudaError_t to_driver(const cudaMemcpy3DParms& it, CUDA_MEMCPY3D* translated) {
  size_t element_bytes = 1;
  for (cudaArray_t array : {it.srcArray, it.dstArray}) {
    if (const cudaError_t error = element_bytes_of(array, element_bytes); error != cudaSuccess) return error;
  }
  return answer(translated,
                CUDA_MEMCPY3D{.srcXInBytes = it.srcPos.x * (it.srcArray != nullptr ? element_bytes : 1),
                              .srcY = it.srcPos.y,
                              .srcZ = it.srcPos.z,
                              .srcMemoryType = type_of(it.srcArray, it.kind, cudaMemcpyHostToDevice),
                              .srcHost = it.srcPtr.ptr,
                              .srcDevice = reinterpret_cast<CUdeviceptr>(it.srcPtr.ptr),
                              .srcArray = reinterpret_cast<CUarray>(it.srcArray),
                              .srcPitch = it.srcPtr.pitch,
                              .srcHeight = it.srcPtr.ysize,
                              .dstXInBytes = it.dstPos.x * (it.dstArray != nullptr ? element_bytes : 1),
                              .dstY = it.dstPos.y,
                              .dstZ = it.dstPos.z,
                              .dstMemoryType = type_of(it.dstArray, it.kind, cudaMemcpyDeviceToHost),
                              .dstHost = it.dstPtr.ptr,
                              .dstDevice = reinterpret_cast<CUdeviceptr>(it.dstPtr.ptr),
                              .dstArray = reinterpret_cast<CUarray>(it.dstArray),
                              .dstPitch = it.dstPtr.pitch,
                              .dstHeight = it.dstPtr.ysize,
                              .WidthInBytes = it.extent.width * element_bytes,
                              .Height = it.extent.height,
                              .Depth = it.extent.depth});
}

}  // namespace ptxemu::runtime::driver

using namespace ptxemu::runtime;
using namespace ptxemu::runtime::driver;

CUresult cuMemcpy(CUdeviceptr to, CUdeviceptr from, size_t bytes) {
  return copy_bytes(__func__, pointer(to), pointer(from), bytes, cudaMemcpyDefault);
}

CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
  return copy_bytes(__func__, pointer(to), pointer(from), bytes, cudaMemcpyDefault, stream);
}

CUresult cuMemcpyHtoD(CUdeviceptr to, const void* from, size_t bytes) {
  return copy_bytes(__func__, pointer(to), from, bytes, cudaMemcpyHostToDevice);
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void* from, size_t bytes, CUstream stream) {
  return copy_bytes(__func__, pointer(to), from, bytes, cudaMemcpyHostToDevice, stream);
}

CUresult cuMemcpyDtoH(void* to, CUdeviceptr from, size_t bytes) {
  return copy_bytes(__func__, to, pointer(from), bytes, cudaMemcpyDeviceToHost);
}

CUresult cuMemcpyDtoHAsync(void* to, CUdeviceptr from, size_t bytes, CUstream stream) {
  return copy_bytes(__func__, to, pointer(from), bytes, cudaMemcpyDeviceToHost, stream);
}

CUresult cuMemcpyDtoD(CUdeviceptr to, CUdeviceptr from, size_t bytes) {
  return copy_bytes(__func__, pointer(to), pointer(from), bytes, cudaMemcpyDeviceToDevice);
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
  return copy_bytes(__func__, pointer(to), pointer(from), bytes, cudaMemcpyDeviceToDevice, stream);
}

CUresult cuMemcpyPeer(CUdeviceptr to, CUcontext, CUdeviceptr from, CUcontext, size_t bytes) {
  return forward(moves_or_frees(__func__),
                 [&] { return cudaMemcpyPeer(pointer(to), 0, pointer(from), 0, bytes); });
}

CUresult cuMemcpyPeerAsync(CUdeviceptr to, CUcontext, CUdeviceptr from, CUcontext, size_t bytes,
                           CUstream stream) {
  return forward(moves_or_frees(__func__), needs_of(stream),
                 [&] { return cudaMemcpyPeerAsync(pointer(to), 0, pointer(from), 0, bytes, stream); });
}

CUresult cuMemcpyDtoA(CUarray to, size_t offset, CUdeviceptr from, size_t bytes) {
  return copy_box(__func__, Row{in_array(to, offset), on_device(from), bytes});
}

CUresult cuMemcpyAtoD(CUdeviceptr to, CUarray from, size_t offset, size_t bytes) {
  return copy_box(__func__, Row{on_device(to), in_array(from, offset), bytes});
}

CUresult cuMemcpyHtoA(CUarray to, size_t offset, const void* from, size_t bytes) {
  return copy_box(__func__, Row{in_array(to, offset), on_host(from), bytes});
}

CUresult cuMemcpyHtoAAsync(CUarray to, size_t offset, const void* from, size_t bytes, CUstream stream) {
  return copy_box(__func__, Row{in_array(to, offset), on_host(from), bytes}, stream);
}

CUresult cuMemcpyAtoH(void* to, CUarray from, size_t offset, size_t bytes) {
  return copy_box(__func__, Row{on_host(to), in_array(from, offset), bytes});
}

CUresult cuMemcpyAtoHAsync(void* to, CUarray from, size_t offset, size_t bytes, CUstream stream) {
  return copy_box(__func__, Row{on_host(to), in_array(from, offset), bytes}, stream);
}

CUresult cuMemcpyAtoA(CUarray to, size_t to_offset, CUarray from, size_t from_offset, size_t bytes) {
  return copy_box(__func__, Row{in_array(to, to_offset), in_array(from, from_offset), bytes});
}

CUresult cuMemcpy2D(const CUDA_MEMCPY2D* copy) { return copy_box(__func__, copy); }

CUresult cuMemcpy2DUnaligned(const CUDA_MEMCPY2D* copy) { return copy_box(__func__, copy); }

CUresult cuMemcpy2DAsync(const CUDA_MEMCPY2D* copy, CUstream stream) {
  return copy_box(__func__, copy, stream);
}

CUresult cuMemcpy3D(const CUDA_MEMCPY3D* copy) { return copy_box(__func__, copy); }

CUresult cuMemcpy3DAsync(const CUDA_MEMCPY3D* copy, CUstream stream) {
  return copy_box(__func__, copy, stream);
}

CUresult cuMemcpy3DPeer(const CUDA_MEMCPY3D_PEER* copy) { return copy_box(__func__, copy); }

CUresult cuMemcpy3DPeerAsync(const CUDA_MEMCPY3D_PEER* copy, CUstream stream) {
  return copy_box(__func__, copy, stream);
}

CUresult cuMemcpyBatchAsync(CUdeviceptr* to, CUdeviceptr* from, size_t* bytes, size_t count,
                            CUmemcpyAttributes* attributes, size_t* firsts, size_t attribute_count,
                            CUstream stream) {
  return forward(moves_or_frees(__func__), stream, [&] {
    return cudaMemcpyBatchAsync(pointer(to), pointer(from), bytes, count,
                                as<cudaMemcpyAttributes>(attributes), firsts, attribute_count, stream);
  });
}
