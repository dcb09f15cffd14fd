// Launches, and kernels' attributes and occupancy.
#include <algorithm>
#include <cstring>
#include <map>
#include <mutex>

#include "runtime/cudart/attributes.h"
#include "runtime/driver/api.h"
#include "runtime/driver/arguments.h"

using namespace ptxemu::runtime;
using namespace ptxemu::runtime::driver;

int Arguments::take(CUfunction function, void** each, void** extra) {
  given_ = each;
  if (extra == nullptr) return CUDA_SUCCESS;
  const auto given = ptxemu::runtime::packed_arguments(extra);
  if (!given) return CUDA_ERROR_INVALID_VALUE;
  if (!*given) return CUDA_SUCCESS;
  if (each != nullptr) return CUDA_ERROR_INVALID_VALUE;

  std::vector<size_t> offsets;
  size_t offset = 0;
  size_t size = 0;
  cudaError_t error = cudaSuccess;
  while ((error = cudaFuncGetParamInfo(function, offsets.size(), &offset, &size)) == cudaSuccess) {
    offsets.push_back(offset);
    packed_.resize(offset + size);
  }
  if (error != cudaErrorInvalidValue) return error;
  if ((*given)->size() > packed_.size()) return CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES;
  std::ranges::copy(**given, packed_.begin());
  for (const size_t at : offsets) unpacked_.push_back(&packed_[at]);
  return CUDA_SUCCESS;
}

namespace {

constexpr size_t kMostArgumentBytes = 32'764;

cudaLaunchConfig_t to_runtime(const CUlaunchConfig& it) {
  return {{it.gridDimX, it.gridDimY, it.gridDimZ},
          {it.blockDimX, it.blockDimY, it.blockDimZ},
          it.sharedMemBytes,
          it.hStream,
          as<cudaLaunchAttribute>(it.attrs),
          it.numAttrs};
}

CUresult launch(ApiName name, const cudaLaunchConfig_t& config, CUfunction function, void** each,
                void** extra) {
  return forward(name, config.stream, [&]() -> int {
    Arguments arguments;
    if (const int error = arguments.take(function, each, extra); error != CUDA_SUCCESS) return error;
    return cudaLaunchKernelExC(&config, function, arguments.pointers());
  });
}

// Before CUDA 4, a launch was put together on its function, a call at a time.
struct StagedLaunch {
  dim3 block{0, 0, 0};
  unsigned shared_bytes = 0;
  std::vector<std::byte> arguments = std::vector<std::byte>(kMostArgumentBytes);
  size_t argument_bytes = 0;
};

std::mutex staged_mutex;
std::map<CUfunction, StagedLaunch> staged_launches;

CUresult stage(ApiName name, CUfunction function, const auto& body) {
  return forward_handle(name, [&]() -> int {
    const char* kernel = nullptr;
    if (const cudaError_t error = cudaFuncGetName(&kernel, function); error != cudaSuccess) return error;
    const std::lock_guard lock(staged_mutex);
    return body(staged_launches[function]);
  });
}

CUresult stage_argument(ApiName name, CUfunction function, int offset, const void* value, size_t bytes) {
  return stage(name, function, [&](StagedLaunch& staged) {
    if (value == nullptr || offset < 0 || offset + bytes > kMostArgumentBytes)
      return CUDA_ERROR_INVALID_VALUE;
    std::memcpy(staged.arguments.data() + offset, value, bytes);
    return CUDA_SUCCESS;
  });
}

CUresult launch_staged(ApiName name, CUfunction function, unsigned width, unsigned height, CUstream stream) {
  return stage(name, function, [&](StagedLaunch& staged) {
    void* extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, staged.arguments.data(), CU_LAUNCH_PARAM_BUFFER_SIZE,
                     &staged.argument_bytes, CU_LAUNCH_PARAM_END};
    return launch(name, {{width, height}, staged.block, staged.shared_bytes, stream}, function, nullptr,
                  extra);
  });
}

cudaError_t get_attribute(int* value, CUfunction_attribute attribute, const void* function) {
  cudaFuncAttributes it{};
  if (const cudaError_t error = cudaFuncGetAttributes(&it, function); error != cudaSuccess) return error;
  const int by_attribute[CU_FUNC_ATTRIBUTE_MAX] = {it.maxThreadsPerBlock,
                                                   static_cast<int>(it.sharedSizeBytes),
                                                   static_cast<int>(it.constSizeBytes),
                                                   static_cast<int>(it.localSizeBytes),
                                                   it.numRegs,
                                                   it.ptxVersion,
                                                   it.binaryVersion,
                                                   it.cacheModeCA,
                                                   it.maxDynamicSharedSizeBytes,
                                                   it.preferredShmemCarveout,
                                                   it.clusterDimMustBeSet,
                                                   it.requiredClusterWidth,
                                                   it.requiredClusterHeight,
                                                   it.requiredClusterDepth,
                                                   it.nonPortableClusterSizeAllowed,
                                                   it.clusterSchedulingPolicyPreference};
  if (static_cast<unsigned>(attribute) >= CU_FUNC_ATTRIBUTE_MAX) return cudaErrorInvalidValue;
  return answer(value, by_attribute[attribute]);
}

CUresult on_device(ApiName name, CUdevice device, const auto& body) {
  return forward_handle(name, [&] { return device == 0 ? body() : cudaErrorInvalidDevice; });
}

CUresult ask_of_clusters(ApiName name, int* result, CUfunction function, const CUlaunchConfig* config,
                         decltype(&cudaOccupancyMaxActiveClusters) question) {
  return forward_handle(name, [&] {
    if (config == nullptr) return cudaErrorInvalidValue;
    const cudaLaunchConfig_t translated = to_runtime(*config);
    return question(result, function, &translated);
  });
}

}  // namespace

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                        CUstream stream, void** each, void** extra) {
  return launch(__func__, {{grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared_bytes, stream},
                function, each, extra);
}

CUresult cuLaunchKernelEx(const CUlaunchConfig* config, CUfunction function, void** each, void** extra) {
  if (config == nullptr) return CUDA_ERROR_INVALID_VALUE;
  return launch(__func__, to_runtime(*config), function, each, extra);
}

CUresult cuLaunchCooperativeKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                                   unsigned block_x, unsigned block_y, unsigned block_z,
                                   unsigned shared_bytes, CUstream stream, void** each) {
  cudaLaunchAttribute cooperative{cudaLaunchAttributeCooperative};
  cooperative.val.cooperative = 1;
  return launch(
      __func__,
      {{grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared_bytes, stream, &cooperative, 1},
      function, each, nullptr);
}

CUresult cuFuncSetBlockShape(CUfunction function, int x, int y, int z) {
  return stage(__func__, function, [&](StagedLaunch& staged) {
    return std::min({x, y, z}) > 0 ? answer(&staged.block, dim3(x, y, z)) : cudaErrorInvalidValue;
  });
}

CUresult cuFuncSetSharedSize(CUfunction function, unsigned bytes) {
  return stage(__func__, function, [&](StagedLaunch& staged) { return answer(&staged.shared_bytes, bytes); });
}

CUresult cuParamSetSize(CUfunction function, unsigned bytes) {
  return stage(__func__, function, [&](StagedLaunch& staged) {
    return bytes <= kMostArgumentBytes ? answer(&staged.argument_bytes, bytes) : cudaErrorInvalidValue;
  });
}

CUresult cuParamSeti(CUfunction function, int offset, unsigned value) {
  return stage_argument(__func__, function, offset, &value, sizeof value);
}

CUresult cuParamSetf(CUfunction function, int offset, float value) {
  return stage_argument(__func__, function, offset, &value, sizeof value);
}

CUresult cuParamSetv(CUfunction function, int offset, void* value, unsigned bytes) {
  return stage_argument(__func__, function, offset, value, bytes);
}

CUresult cuLaunch(CUfunction function) { return launch_staged(__func__, function, 1, 1, nullptr); }

CUresult cuLaunchGrid(CUfunction function, int width, int height) {
  return launch_staged(__func__, function, width, height, nullptr);
}

CUresult cuLaunchGridAsync(CUfunction function, int width, int height, CUstream stream) {
  return launch_staged(__func__, function, width, height, stream);
}

CUresult cuFuncGetAttribute(int* value, CUfunction_attribute attribute, CUfunction function) {
  return forward_handle(__func__, [&] { return get_attribute(value, attribute, function); });
}

CUresult cuKernelGetAttribute(int* value, CUfunction_attribute attribute, CUkernel kernel, CUdevice device) {
  return on_device(__func__, device, [&] { return get_attribute(value, attribute, kernel); });
}

CUresult cuKernelSetAttribute(CUfunction_attribute attribute, int value, CUkernel kernel, CUdevice device) {
  return on_device(__func__, device, [&] {
    return cudaFuncSetAttribute(kernel, static_cast<cudaFuncAttribute>(attribute), value);
  });
}

CUresult cuKernelSetCacheConfig(CUkernel kernel, CUfunc_cache preference, CUdevice device) {
  return on_device(__func__, device,
                   [&] { return cudaFuncSetCacheConfig(kernel, static_cast<cudaFuncCache>(preference)); });
}

// The largest block that puts the most threads on a multiprocessor.
CUresult cuOccupancyMaxPotentialBlockSizeWithFlags(int* grid, int* block, CUfunction function,
                                                   CUoccupancyB2DSize shared_bytes_for, size_t shared_bytes,
                                                   int limit, unsigned flags) {
  return forward_handle(__func__, [&] {
    int largest = 0;
    cudaError_t error = get_attribute(&largest, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, function);
    if (error != cudaSuccess) return error;
    if (grid == nullptr || block == nullptr || limit < 0) return cudaErrorInvalidValue;
    if (limit != 0) largest = std::min(largest, limit);
    cudaDeviceProp device{};
    cudaGetDeviceProperties(&device, 0);
    *grid = *block = 0;
    int most_threads = 0;
    for (int threads = largest; threads > 0 && error == cudaSuccess;
         threads = (threads - 1) / device.warpSize * device.warpSize) {
      int blocks = 0;
      error = cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(
          &blocks, function, threads, shared_bytes_for != nullptr ? shared_bytes_for(threads) : shared_bytes,
          flags);
      if (blocks * threads <= most_threads) continue;
      most_threads = blocks * threads;
      *block = threads;
      *grid = blocks * device.multiProcessorCount;
    }
    return error;
  });
}

CUresult cuOccupancyMaxPotentialBlockSize(int* grid, int* block, CUfunction function,
                                          CUoccupancyB2DSize shared_bytes_for, size_t shared_bytes,
                                          int limit) {
  return cuOccupancyMaxPotentialBlockSizeWithFlags(grid, block, function, shared_bytes_for, shared_bytes,
                                                   limit, 0);
}

CUresult cuOccupancyMaxPotentialClusterSize(int* size, CUfunction function, const CUlaunchConfig* config) {
  return ask_of_clusters(__func__, size, function, config, cudaOccupancyMaxPotentialClusterSize);
}

CUresult cuOccupancyMaxActiveClusters(int* clusters, CUfunction function, const CUlaunchConfig* config) {
  return ask_of_clusters(__func__, clusters, function, config, cudaOccupancyMaxActiveClusters);
}
