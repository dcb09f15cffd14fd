// Kernels' attributes and occupancy.
#include <climits>
#include <utility>

#include "emulator/common/launch_directives.h"
#include "frontend/target.h"
#include "runtime/core/kernels/launch_shape.h"
#include "runtime/core/process.h"
#include "runtime/cudart/attributes.h"

using namespace ptxemu;
using namespace ptxemu::runtime;

namespace {

cudaError_t kernel_api(ApiName name, const void* function, const auto& body) {
  return device_api(name, [&](ApiCall& call) -> ApiResult<> {
    const auto kernel = call.kernel(function);
    if (!kernel) return kernel.error();
    return body(*kernel);
  });
}

size_t constant_bytes(const ptx::Module& module) {
  size_t bytes = 0;
  for (const ptx::Variable& variable : module.variables) {
    if (variable.space == ptx::Space::Const) bytes += variable.bytes;
  }
  return bytes;
}

cudaFuncAttributes attributes_of(const LoadedKernel& kernel) {
  const Dim3 cluster = required_cluster(kernel).value_or(Dim3{0, 0, 0});
  const Figures& figures = figures_of(kernel);
  return {.sharedSizeBytes = kernel.code->static_shared_bytes,
          .constSizeBytes = constant_bytes(kernel.module->source()),
          .localSizeBytes = figures.local_bytes,
          .maxThreadsPerBlock = max_threads_per_block(kernel),
          .numRegs = static_cast<int>(figures.registers),
          .ptxVersion = static_cast<int>(ptx::target_of(kernel.module->source()).architecture),
          .binaryVersion = static_cast<int>(kernel.gpu().architecture),
          .maxDynamicSharedSizeBytes = max_dynamic_shared_bytes(kernel),
          .preferredShmemCarveout = kernel.function->shared_carveout_percent,
          .clusterDimMustBeSet = needs_cluster(kernel) ? 1 : 0,
          .requiredClusterWidth = static_cast<int>(cluster.x),
          .requiredClusterHeight = static_cast<int>(cluster.y),
          .requiredClusterDepth = static_cast<int>(cluster.z),
          .clusterSchedulingPolicyPreference = kernel.function->cluster_policy,
          .nonPortableClusterSizeAllowed = kernel.function->allows_large_clusters ? 1 : 0};
}

ApiResult<> set_attribute(const LoadedKernel& kernel, cudaFuncAttribute attribute, int value) {
  const auto set = [&](auto& field, int least, int most) -> ApiResult<> {
    if (value < least || value > most) return invalid_value();
    field = value;
    return {};
  };
  switch (attribute) {
    case cudaFuncAttributeMaxDynamicSharedMemorySize:
      return set(kernel.function->max_dynamic_shared_bytes, 0, opt_in_dynamic_shared_bytes(kernel));
    case cudaFuncAttributePreferredSharedMemoryCarveout:
      return set(kernel.function->shared_carveout_percent, cudaSharedmemCarveoutDefault,
                 cudaSharedmemCarveoutMaxShared);
    case cudaFuncAttributeRequiredClusterWidth:
    case cudaFuncAttributeRequiredClusterHeight:
    case cudaFuncAttributeRequiredClusterDepth:
      if (has_fixed_cluster(kernel)) {
        const Dim3 fixed = required_cluster(kernel).value_or(Dim3{});
        return require(std::cmp_equal(
            value, std::array{fixed.x, fixed.y, fixed.z}[attribute - cudaFuncAttributeRequiredClusterWidth]));
      }
      return set(kernel.function->required_cluster[attribute - cudaFuncAttributeRequiredClusterWidth], 0,
                 INT_MAX);
    case cudaFuncAttributeNonPortableClusterSizeAllowed:
      return set(kernel.function->allows_large_clusters, INT_MIN, INT_MAX);
    case cudaFuncAttributeClusterSchedulingPolicyPreference:
      return set(kernel.function->cluster_policy, 0, cudaClusterSchedulingPolicyLoadBalancing);
    default: return invalid_value();
  }
}

// Gives `body` a launch whose cluster is valid, if it has one.
cudaError_t cluster_api(ApiName name, const void* function, const cudaLaunchConfig_t* given,
                        const auto& body) {
  return kernel_api(name, function, [&](const LoadedKernel& kernel) -> ApiResult<> {
    LaunchRequest request;
    if (given == nullptr) return invalid_value();
    if (auto applied = apply_config(request, *given); !applied) return applied;
    if (request.grid.count() == 0 || request.block.count() == 0 ||
        request.dynamic_shared_bytes > UINT32_MAX) {
      return invalid_value();
    }
    LaunchConfig config{.grid = request.grid,
                        .block = request.block,
                        .dynamic_shared_bytes = static_cast<uint32_t>(request.dynamic_shared_bytes),
                        .cluster = request.cluster};
    apply_directives(*kernel.code->function, config.grid, config.block);
    auto settled = settle_cluster(kernel, config);
    return settled ? body(kernel, config) : settled;
  });
}

// A few of the driver's calls take that for a bad value, and the rest for a bad handle.
bool is_null_for_driver(const void* function) {
  return function == nullptr && ThreadState::get().in_driver_call;
}

}  // namespace

cudaError_t cudaGetKernel(cudaKernel_t* kernel, const void* host_stub) {
  return api(__func__, [&](ApiCall& call) -> ApiResult<> {
    const auto found = call.function(host_stub);
    return found ? give(kernel, reinterpret_cast<cudaKernel_t>(found->get())) : found.error();
  });
}

cudaError_t cudaGetFuncBySymbol(cudaFunction_t* function, const void* host_stub) {
  return api(__func__, [&](ApiCall& call) -> ApiResult<> {
    const auto found = call.function(host_stub);
    if (!found) return found.error();
    ModuleRegistry& modules = Process::get().modules();
    const DriverContext* bound = modules.context_of(host_stub);  // the driver's calls may pass a function
    return give(function, static_cast<cudaFunction_t>(
                              modules.bind(*found, bound != nullptr ? bound : &ApiCall::context())));
  });
}

cudaError_t cudaFuncGetName(const char** name, const void* function) {
  if (is_null_for_driver(function)) return cudaErrorInvalidValue;
  return api(__func__, [&](ApiCall& call) -> ApiResult<> {
    const auto found = call.function(function);
    if (!found) return found.error();
    return give(name, (*found)->name.c_str());
  });
}

cudaError_t cudaFuncGetParamInfo(const void* function, size_t index, size_t* offset, size_t* size) {
  if (is_null_for_driver(function)) return cudaErrorInvalidValue;
  return kernel_api(__func__, function, [&](const LoadedKernel& kernel) -> ApiResult<> {
    if (index >= kernel.code->parameters.size()) return invalid_value();
    if (size != nullptr) *size = kernel.code->parameters[index].bytes;
    return give(offset, kernel.code->parameters[index].offset);
  });
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void* function) {
  return kernel_api(__func__, function,
                    [&](const LoadedKernel& kernel) { return give(attributes, attributes_of(kernel)); });
}

cudaError_t cudaFuncSetAttribute(const void* function, cudaFuncAttribute attribute, int value) {
  return kernel_api(__func__, function,
                    [&](const LoadedKernel& kernel) { return set_attribute(kernel, attribute, value); });
}

cudaError_t cudaKernelSetAttributeForDevice(cudaKernel_t kernel, cudaFuncAttribute attribute, int value,
                                            int device) {
  return kernel_api(__func__, kernel, [&](const LoadedKernel& loaded) {
    return device == 0 ? set_attribute(loaded, attribute, value) : check_device(device);
  });
}

// Only a preference. It changes occupancy, and no result.
cudaError_t cudaFuncSetCacheConfig(const void* function, cudaFuncCache preference) {
  return kernel_api(__func__, function, [&](const LoadedKernel& kernel) -> ApiResult<> {
    if (static_cast<unsigned>(preference) > cudaFuncCachePreferEqual) return invalid_value();
    kernel.function->cache_preference = preference;
    return {};
  });
}

cudaError_t cudaFuncSetSharedMemConfig(const void* function, cudaSharedMemConfig config) {
  return kernel_api(__func__, function,
                    [&](const LoadedKernel&) { return require(config <= cudaSharedMemBankSizeEightByte); });
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks, const void* function,
                                                                   int threads, size_t shared_bytes,
                                                                   unsigned flags) {
  return kernel_api(__func__, function, [&](const LoadedKernel& kernel) -> ApiResult<> {
    if (threads <= 0 || flags > cudaOccupancyDisableCachingOverride) return invalid_value();
    return give(blocks, resident_blocks(kernel, threads, shared_bytes));
  });
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, const void* function, int threads,
                                                          size_t shared_bytes) {
  return cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(blocks, function, threads, shared_bytes, 0);
}

cudaError_t cudaOccupancyAvailableDynamicSMemPerBlock(size_t* bytes, const void* function, int blocks,
                                                      int threads) {
  return kernel_api(__func__, function, [&](const LoadedKernel& kernel) -> ApiResult<> {
    if (blocks <= 0 || threads <= 0 || blocks > resident_blocks(kernel, threads, 0)) return invalid_value();
    return give(bytes, dynamic_shared_bytes_left(kernel, blocks));
  });
}

cudaError_t cudaOccupancyMaxActiveClusters(int* clusters, const void* function,
                                           const cudaLaunchConfig_t* config) {
  return cluster_api(__func__, function, config, [&](const LoadedKernel& kernel, const LaunchConfig& launch) {
    return give(clusters, resident_clusters(kernel, launch));
  });
}

cudaError_t cudaOccupancyMaxPotentialClusterSize(int* size, const void* function,
                                                 const cudaLaunchConfig_t* config) {
  return cluster_api(__func__, function, config, [&](const LoadedKernel& kernel, const LaunchConfig& launch) {
    return give(size, largest_cluster(kernel, launch));
  });
}
