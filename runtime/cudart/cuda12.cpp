// CUDA 12's forms of the calls that CUDA 13 changed or dropped. A program of that version that calls NAME
// gets cuda12_NAME, where there is one.
// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming): the names are NVIDIA's
#include <array>
#include <cstddef>
#include <cstring>

#include "runtime/cudart/api.h"
#include "runtime/cudart/forwarding.h"
#include "support/bits.h"

using namespace ptxemu;
using namespace ptxemu::runtime;

#define CUDA_12 extern "C" cudaError_t

extern "C" cudaError_t __cudaLaunchKernel(cudaKernel_t, dim3, dim3, void**, size_t, cudaStream_t);

namespace {

constexpr int kLastVersion = 12090;

cudaMemLocation location_of(int device) {
  return {device == cudaCpuDeviceId ? cudaMemLocationTypeHost : cudaMemLocationTypeDevice, device};
}

cudaError_t launching_as_cuda_12(const auto& launch) {
  bool& is_cuda_12 = ThreadState::get().launches_as_cuda_12;
  is_cuda_12 = true;
  const cudaError_t error = launch();
  is_cuda_12 = false;
  return error;
}

// Structs that CUDA 13 made longer.
template <class T>
constexpr size_t kOldBytes = offsetof(T, reserved);
template <>
constexpr size_t kOldBytes<cudaResourceDesc> = offsetof(cudaResourceDesc, res) +
                                               sizeof(cudaResourceDesc{}.res.pitch2D);

template <class T>
class Grown {
 public:
  explicit Grown(const void* old) {
    if (old != nullptr) std::memcpy(&current_.emplace(), old, kOldBytes<T>);
  }

  const T* get() const { return current_ ? &*current_ : nullptr; }

  static cudaError_t answer(void* old, const auto& ask) {
    if (old == nullptr) return ask(static_cast<T*>(nullptr));
    T current{};
    const cudaError_t error = ask(&current);
    if (error == cudaSuccess) std::memcpy(old, &current, kOldBytes<T>);
    return error;
  }

 private:
  std::optional<T> current_;
};

// CUDA 12's cudaDeviceProp is CUDA 13's with nine more fields among the others, and none of its last ones.
class OldProperties {
 public:
  explicit OldProperties(const cudaDeviceProp& current) {
    copy(current.name, current.maxGridSize);
    insert(cudaDevAttrClockRate);
    copy(current.totalConstMem, current.texturePitchAlignment);
    insert(cudaDevAttrGpuOverlap);
    copy(current.multiProcessorCount, current.multiProcessorCount);
    insert(cudaDevAttrKernelExecTimeout);
    copy(current.integrated, current.canMapHostMemory);
    insert(cudaDevAttrComputeMode);
    copy(current.maxTexture1D, current.maxTexture1DMipmap);
    insert(cudaDevAttrMaxTexture1DLinearWidth);
    copy(current.maxTexture2D, current.maxSurfaceCubemapLayered);
    copy(current.surfaceAlignment, current.unifiedAddressing);
    insert(cudaDevAttrMemoryClockRate);
    copy(current.memoryBusWidth, current.localL1CacheSupported);
    copy(current.sharedMemPerMultiprocessor, current.hostNativeAtomicSupported);
    insert(cudaDevAttrSingleToDoublePrecisionPerfRatio);
    copy(current.pageableMemoryAccess, current.cooperativeLaunch);
    copy(current.cooperativeLaunch, current.cooperativeLaunch);  // and on several devices
    copy(current.sharedMemPerBlockOptin, current.unifiedFunctionPointers);
  }

  void write_to(void* out) const { std::memcpy(out, bytes_.data(), bytes_.size()); }

 private:
  template <class First, class Last>
  void copy(const First& first, const Last& last) {
    const size_t count = reinterpret_cast<const char*>(&last + 1) - reinterpret_cast<const char*>(&first);
    end_ = align_up(end_, alignof(First));
    std::memcpy(&bytes_[end_], &first, count);
    end_ += count;
  }

  void insert(cudaDeviceAttr attribute) {
    int value = 0;
    cudaDeviceGetAttribute(&value, attribute, 0);
    copy(value, value);
  }

  std::array<std::byte, 1032> bytes_{};
  size_t end_ = 0;
};

}  // namespace

CUDA_12 cuda12_cudaRuntimeGetVersion(int* version) {
  return run_api("cudaRuntimeGetVersion", ApiCall::Needs::Nothing,
                 [&](ApiCall&) { return give(version, kLastVersion); });
}

CUDA_12 cuda12_cudaGetDeviceProperties(void* out, int device) {
  cudaDeviceProp current{};
  const cudaError_t error = cudaGetDeviceProperties(out != nullptr ? &current : nullptr, device);
  if (error == cudaSuccess) OldProperties(current).write_to(out);
  return error;
}

CUDA_12 cuda12_cudaPointerGetAttributes(void* out, const void* pointer) {
  return Grown<cudaPointerAttributes>::answer(
      out, [&](auto* current) { return cudaPointerGetAttributes(current, pointer); });
}

CUDA_12 cuda12_cudaCreateTextureObject(cudaTextureObject_t* texture, const void* resource,
                                       const cudaTextureDesc* sampling, const void* view) {
  return cudaCreateTextureObject(texture, Grown<cudaResourceDesc>(resource).get(), sampling,
                                 Grown<cudaResourceViewDesc>(view).get());
}

CUDA_12 cuda12_cudaCreateSurfaceObject(cudaSurfaceObject_t* surface, const void* resource) {
  return cudaCreateSurfaceObject(surface, Grown<cudaResourceDesc>(resource).get());
}

CUDA_12 cuda12_cudaGetTextureObjectResourceDesc(void* out, cudaTextureObject_t texture) {
  return Grown<cudaResourceDesc>::answer(
      out, [&](auto* current) { return cudaGetTextureObjectResourceDesc(current, texture); });
}

CUDA_12 cuda12_cudaGetSurfaceObjectResourceDesc(void* out, cudaSurfaceObject_t surface) {
  return Grown<cudaResourceDesc>::answer(
      out, [&](auto* current) { return cudaGetSurfaceObjectResourceDesc(current, surface); });
}

CUDA_12 cuda12_cudaGetTextureObjectResourceViewDesc(void* out, cudaTextureObject_t texture) {
  return Grown<cudaResourceViewDesc>::answer(
      out, [&](auto* current) { return cudaGetTextureObjectResourceViewDesc(current, texture); });
}

CUDA_12 cuda12_cudaLaunchKernel(const void* function, dim3 grid, dim3 block, void** arguments,
                                size_t shared_bytes, cudaStream_t stream) {
  return launching_as_cuda_12(
      [&] { return cudaLaunchKernel(function, grid, block, arguments, shared_bytes, stream); });
}

CUDA_12 cuda12_cudaLaunchKernelExC(const cudaLaunchConfig_t* config, const void* function, void** arguments) {
  return launching_as_cuda_12([&] { return cudaLaunchKernelExC(config, function, arguments); });
}

CUDA_12 cuda12_cudaMemAdvise(const void* pointer, size_t bytes, cudaMemoryAdvise advice, int device) {
  return cudaMemAdvise(pointer, bytes, advice, location_of(device));
}

CUDA_12 cuda12_cudaMemPrefetchAsync(const void* pointer, size_t bytes, int device, cudaStream_t stream) {
  return cudaMemPrefetchAsync(pointer, bytes, location_of(device), 0, stream);
}

CUDA_12 cuda12_cudaMemcpyBatchAsync(void** targets, void** sources, size_t* sizes, size_t count,
                                    cudaMemcpyAttributes* attributes, size_t* firsts, size_t attribute_count,
                                    size_t* failed, cudaStream_t stream) {
  if (failed != nullptr) *failed = SIZE_MAX;
  return cudaMemcpyBatchAsync(targets, sources, sizes, count, attributes, firsts, attribute_count, stream);
}

CUDA_12 cuda12_cudaStreamGetCaptureInfo(cudaStream_t stream, cudaStreamCaptureStatus* status,
                                        unsigned long long* id) {
  return cudaStreamGetCaptureInfo(stream, status, id);
}

CUDA_12 cuda12_cudaStreamGetCaptureInfo_v2(cudaStream_t stream, cudaStreamCaptureStatus* status,
                                           unsigned long long* id, cudaGraph_t* graph,
                                           const cudaGraphNode_t** dependencies, size_t* count) {
  return cudaStreamGetCaptureInfo(stream, status, id, graph, dependencies, nullptr, count);
}

CUDA_12 cuda12_cudaStreamUpdateCaptureDependencies(cudaStream_t stream, cudaGraphNode_t* dependencies,
                                                   size_t count, unsigned flags) {
  return cudaStreamUpdateCaptureDependencies(stream, dependencies, nullptr, count, flags);
}

CUDA_12 cuda12_cudaGraphAddNode(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* dependencies,
                                size_t count, cudaGraphNodeParams* parameters) {
  return cudaGraphAddNode(node, graph, dependencies, nullptr, count, parameters);
}

CUDA_12 cuda12_cudaGraphGetEdges(cudaGraph_t graph, cudaGraphNode_t* from, cudaGraphNode_t* to,
                                 size_t* count) {
  return cudaGraphGetEdges(graph, from, to, nullptr, count);
}

CUDA_12 cuda12_cudaGraphNodeGetDependencies(cudaGraphNode_t node, cudaGraphNode_t* nodes, size_t* count) {
  return cudaGraphNodeGetDependencies(node, nodes, nullptr, count);
}

CUDA_12 cuda12_cudaGraphNodeGetDependentNodes(cudaGraphNode_t node, cudaGraphNode_t* nodes, size_t* count) {
  return cudaGraphNodeGetDependentNodes(node, nodes, nullptr, count);
}

CUDA_12 cuda12_cudaGraphAddDependencies(cudaGraph_t graph, const cudaGraphNode_t* from,
                                        const cudaGraphNode_t* to, size_t count) {
  return cudaGraphAddDependencies(graph, from, to, nullptr, count);
}

CUDA_12 cuda12_cudaGraphRemoveDependencies(cudaGraph_t graph, const cudaGraphNode_t* from,
                                           const cudaGraphNode_t* to, size_t count) {
  return cudaGraphRemoveDependencies(graph, from, to, nullptr, count);
}

CUDA_12 cuda12_cudaThreadExit() { return cudaDeviceReset(); }
CUDA_12 cuda12_cudaThreadSynchronize() { return cudaDeviceSynchronize(); }

// These have only another name now.
#define RENAMED(old_name, function, count) \
  CUDA_12 cuda12_##old_name(PARAMETERS_OF(function, count)) { return function(ARGUMENTS(count)); }

RENAMED(__cudaLaunchKernel, cuda12_cudaLaunchKernel, 6)
RENAMED(cudaEventElapsedTime_v2, cudaEventElapsedTime, 3)
RENAMED(cudaGetDeviceProperties_v2, cuda12_cudaGetDeviceProperties, 2)
RENAMED(cudaGraphAddDependencies_v2, cudaGraphAddDependencies, 5)
RENAMED(cudaGraphAddNode_v2, cudaGraphAddNode, 6)
RENAMED(cudaGraphGetEdges_v2, cudaGraphGetEdges, 5)
RENAMED(cudaGraphNodeGetDependencies_v2, cudaGraphNodeGetDependencies, 4)
RENAMED(cudaGraphNodeGetDependentNodes_v2, cudaGraphNodeGetDependentNodes, 4)
RENAMED(cudaGraphRemoveDependencies_v2, cudaGraphRemoveDependencies, 5)
RENAMED(cudaMemAdvise_v2, cudaMemAdvise, 4)
RENAMED(cudaMemPrefetchAsync_v2, cudaMemPrefetchAsync, 5)
RENAMED(cudaStreamGetCaptureInfo_v3, cudaStreamGetCaptureInfo, 7)
RENAMED(cudaStreamUpdateCaptureDependencies_v2, cudaStreamUpdateCaptureDependencies, 5)
RENAMED(cudaThreadGetCacheConfig, cudaDeviceGetCacheConfig, 1)
RENAMED(cudaThreadGetLimit, cudaDeviceGetLimit, 2)
RENAMED(cudaThreadSetCacheConfig, cudaDeviceSetCacheConfig, 1)
RENAMED(cudaThreadSetLimit, cudaDeviceSetLimit, 2)

// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)
