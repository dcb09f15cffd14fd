// What the device says of itself. One table answers both ways of asking.
#include <cuda.h>

#include <algorithm>
#include <cstdio>
#include <vector>

#include "runtime/core/environment.h"
#include "runtime/cudart/api.h"

using namespace ptxemu;
using namespace ptxemu::runtime;

namespace {

struct Attribute {
  int id;  // of either API
  int64_t value;
  void (*set_property)(cudaDeviceProp&, int) = nullptr;  // if cudaDeviceProp has it too
};

#define FIELD(name) [](cudaDeviceProp& properties, int value) { properties.name = value; }

std::vector<Attribute> attributes_of(const GpuModel& gpu) {
  const int since_hopper = gpu.has_clusters() ? 1 : 0;
  return {
      {cudaDevAttrMaxThreadsPerBlock, kMaxThreadsPerBlock, FIELD(maxThreadsPerBlock)},
      {cudaDevAttrMaxBlockDimX, kMaxBlock.x, FIELD(maxThreadsDim[0])},
      {cudaDevAttrMaxBlockDimY, kMaxBlock.y, FIELD(maxThreadsDim[1])},
      {cudaDevAttrMaxBlockDimZ, kMaxBlock.z, FIELD(maxThreadsDim[2])},
      {cudaDevAttrMaxGridDimX, kMaxGrid.x, FIELD(maxGridSize[0])},
      {cudaDevAttrMaxGridDimY, kMaxGrid.y, FIELD(maxGridSize[1])},
      {cudaDevAttrMaxGridDimZ, kMaxGrid.z, FIELD(maxGridSize[2])},
      {cudaDevAttrMaxSharedMemoryPerBlock, kSharedBytesPerBlock, FIELD(sharedMemPerBlock)},
      {cudaDevAttrTotalConstantMemory, 65536, FIELD(totalConstMem)},
      {cudaDevAttrWarpSize, kWarpSize, FIELD(warpSize)},
      {cudaDevAttrMaxPitch, kMaxPitch, FIELD(memPitch)},
      {cudaDevAttrMaxRegistersPerBlock, kRegistersPerSm, FIELD(regsPerBlock)},
      {cudaDevAttrClockRate, gpu.clock_kilohertz},
      {cudaDevAttrTextureAlignment, kTextureAlignment, FIELD(textureAlignment)},
      {cudaDevAttrGpuOverlap, 1},
      {cudaDevAttrMultiProcessorCount, gpu.multiprocessors, FIELD(multiProcessorCount)},
      {cudaDevAttrKernelExecTimeout, 0},
      {cudaDevAttrIntegrated, 0, FIELD(integrated)},
      {cudaDevAttrCanMapHostMemory, 1, FIELD(canMapHostMemory)},
      {cudaDevAttrComputeMode, 0},
      {cudaDevAttrMaxTexture1DWidth, 131072, FIELD(maxTexture1D)},
      {cudaDevAttrMaxTexture2DWidth, 131072, FIELD(maxTexture2D[0])},
      {cudaDevAttrMaxTexture2DHeight, 65536, FIELD(maxTexture2D[1])},
      {cudaDevAttrMaxTexture3DWidth, 16384, FIELD(maxTexture3D[0])},
      {cudaDevAttrMaxTexture3DHeight, 16384, FIELD(maxTexture3D[1])},
      {cudaDevAttrMaxTexture3DDepth, 16384, FIELD(maxTexture3D[2])},
      {cudaDevAttrMaxTexture2DLayeredWidth, 32768, FIELD(maxTexture2DLayered[0])},
      {cudaDevAttrMaxTexture2DLayeredHeight, 32768, FIELD(maxTexture2DLayered[1])},
      {cudaDevAttrMaxTexture2DLayeredLayers, 2048, FIELD(maxTexture2DLayered[2])},
      {cudaDevAttrSurfaceAlignment, 512, FIELD(surfaceAlignment)},
      {cudaDevAttrConcurrentKernels, 1, FIELD(concurrentKernels)},
      {cudaDevAttrEccEnabled, gpu.has_ecc ? 1 : 0, FIELD(ECCEnabled)},
      {cudaDevAttrTccDriver, 0, FIELD(tccDriver)},
      {cudaDevAttrMemoryClockRate, gpu.memory_clock_kilohertz},
      {cudaDevAttrGlobalMemoryBusWidth, gpu.memory_bus_bits, FIELD(memoryBusWidth)},
      {cudaDevAttrL2CacheSize, gpu.l2_bytes, FIELD(l2CacheSize)},
      {cudaDevAttrMaxThreadsPerMultiProcessor, gpu.threads_per_sm, FIELD(maxThreadsPerMultiProcessor)},
      {cudaDevAttrAsyncEngineCount, gpu.copy_engines, FIELD(asyncEngineCount)},
      {cudaDevAttrUnifiedAddressing, 1, FIELD(unifiedAddressing)},
      {cudaDevAttrMaxTexture1DLayeredWidth, 32768, FIELD(maxTexture1DLayered[0])},
      {cudaDevAttrMaxTexture1DLayeredLayers, 2048, FIELD(maxTexture1DLayered[1])},
      {cudaDevAttrMaxTexture2DGatherWidth, 32768, FIELD(maxTexture2DGather[0])},
      {cudaDevAttrMaxTexture2DGatherHeight, 32768, FIELD(maxTexture2DGather[1])},
      {cudaDevAttrMaxTexture3DWidthAlt, 8192, FIELD(maxTexture3DAlt[0])},
      {cudaDevAttrMaxTexture3DHeightAlt, 8192, FIELD(maxTexture3DAlt[1])},
      {cudaDevAttrMaxTexture3DDepthAlt, 32768, FIELD(maxTexture3DAlt[2])},
      {cudaDevAttrTexturePitchAlignment, 32, FIELD(texturePitchAlignment)},
      {cudaDevAttrMaxTextureCubemapWidth, 32768, FIELD(maxTextureCubemap)},
      {cudaDevAttrMaxTextureCubemapLayeredWidth, 32768, FIELD(maxTextureCubemapLayered[0])},
      {cudaDevAttrMaxTextureCubemapLayeredLayers, 2046, FIELD(maxTextureCubemapLayered[1])},
      {cudaDevAttrMaxSurface1DWidth, 32768, FIELD(maxSurface1D)},
      {cudaDevAttrMaxSurface2DWidth, 131072, FIELD(maxSurface2D[0])},
      {cudaDevAttrMaxSurface2DHeight, 65536, FIELD(maxSurface2D[1])},
      {cudaDevAttrMaxSurface3DWidth, 16384, FIELD(maxSurface3D[0])},
      {cudaDevAttrMaxSurface3DHeight, 16384, FIELD(maxSurface3D[1])},
      {cudaDevAttrMaxSurface3DDepth, 16384, FIELD(maxSurface3D[2])},
      {cudaDevAttrMaxSurface1DLayeredWidth, 32768, FIELD(maxSurface1DLayered[0])},
      {cudaDevAttrMaxSurface1DLayeredLayers, 2048, FIELD(maxSurface1DLayered[1])},
      {cudaDevAttrMaxSurface2DLayeredWidth, 32768, FIELD(maxSurface2DLayered[0])},
      {cudaDevAttrMaxSurface2DLayeredHeight, 32768, FIELD(maxSurface2DLayered[1])},
      {cudaDevAttrMaxSurface2DLayeredLayers, 2048, FIELD(maxSurface2DLayered[2])},
      {cudaDevAttrMaxSurfaceCubemapWidth, 32768, FIELD(maxSurfaceCubemap)},
      {cudaDevAttrMaxSurfaceCubemapLayeredWidth, 32768, FIELD(maxSurfaceCubemapLayered[0])},
      {cudaDevAttrMaxSurfaceCubemapLayeredLayers, 2046, FIELD(maxSurfaceCubemapLayered[1])},
      {cudaDevAttrMaxTexture1DLinearWidth, 268435456},
      {cudaDevAttrMaxTexture2DLinearWidth, 131072, FIELD(maxTexture2DLinear[0])},
      {cudaDevAttrMaxTexture2DLinearHeight, 65000, FIELD(maxTexture2DLinear[1])},
      {cudaDevAttrMaxTexture2DLinearPitch, 2097120, FIELD(maxTexture2DLinear[2])},
      {cudaDevAttrMaxTexture2DMipmappedWidth, 32768, FIELD(maxTexture2DMipmap[0])},
      {cudaDevAttrMaxTexture2DMipmappedHeight, 32768, FIELD(maxTexture2DMipmap[1])},
      {cudaDevAttrComputeCapabilityMajor, gpu.architecture / 10, FIELD(major)},
      {cudaDevAttrComputeCapabilityMinor, gpu.architecture % 10, FIELD(minor)},
      {cudaDevAttrMaxTexture1DMipmappedWidth, 32768, FIELD(maxTexture1DMipmap)},
      {cudaDevAttrStreamPrioritiesSupported, 1, FIELD(streamPrioritiesSupported)},
      {cudaDevAttrGlobalL1CacheSupported, 1, FIELD(globalL1CacheSupported)},
      {cudaDevAttrLocalL1CacheSupported, 1, FIELD(localL1CacheSupported)},
      {cudaDevAttrMaxSharedMemoryPerMultiprocessor, gpu.shared_bytes_per_sm,
       FIELD(sharedMemPerMultiprocessor)},
      {cudaDevAttrMaxRegistersPerMultiprocessor, kRegistersPerSm, FIELD(regsPerMultiprocessor)},
      {cudaDevAttrManagedMemory, 1, FIELD(managedMemory)},
      {cudaDevAttrIsMultiGpuBoard, 0, FIELD(isMultiGpuBoard)},
      {cudaDevAttrMultiGpuBoardGroupID, 0, FIELD(multiGpuBoardGroupID)},
      {cudaDevAttrHostNativeAtomicSupported, 0, FIELD(hostNativeAtomicSupported)},
      {cudaDevAttrSingleToDoublePrecisionPerfRatio, gpu.f32_to_f64_speed_ratio},
      {cudaDevAttrPageableMemoryAccess, 0, FIELD(pageableMemoryAccess)},
      {cudaDevAttrConcurrentManagedAccess, 1, FIELD(concurrentManagedAccess)},
      {cudaDevAttrComputePreemptionSupported, 1, FIELD(computePreemptionSupported)},
      {cudaDevAttrCanUseHostPointerForRegisteredMem, 1, FIELD(canUseHostPointerForRegisteredMem)},
      {cudaDevAttrCooperativeLaunch, 1, FIELD(cooperativeLaunch)},
      {cudaDevAttrMaxSharedMemoryPerBlockOptin, gpu.shared_bytes_per_block_opt_in(),
       FIELD(sharedMemPerBlockOptin)},
      {cudaDevAttrCanFlushRemoteWrites, 0},
      {cudaDevAttrHostRegisterSupported, 1, FIELD(hostRegisterSupported)},
      {cudaDevAttrPageableMemoryAccessUsesHostPageTables, 0, FIELD(pageableMemoryAccessUsesHostPageTables)},
      {cudaDevAttrDirectManagedMemAccessFromHost, 0, FIELD(directManagedMemAccessFromHost)},
      {cudaDevAttrMaxBlocksPerMultiprocessor, gpu.blocks_per_sm, FIELD(maxBlocksPerMultiProcessor)},
      {cudaDevAttrMaxPersistingL2CacheSize, gpu.max_persisting_l2_bytes, FIELD(persistingL2CacheMaxSize)},
      {cudaDevAttrMaxAccessPolicyWindowSize, gpu.max_access_policy_window_bytes,
       FIELD(accessPolicyMaxWindowSize)},
      {cudaDevAttrReservedSharedMemoryPerBlock, kReservedSharedBytes, FIELD(reservedSharedMemPerBlock)},
      {cudaDevAttrSparseCudaArraySupported, 1, FIELD(sparseCudaArraySupported)},
      {cudaDevAttrHostRegisterReadOnlySupported, 1, FIELD(hostRegisterReadOnlySupported)},
      {cudaDevAttrTimelineSemaphoreInteropSupported, 1, FIELD(timelineSemaphoreInteropSupported)},
      {cudaDevAttrMemoryPoolsSupported, 1, FIELD(memoryPoolsSupported)},
      {cudaDevAttrGPUDirectRDMASupported, 1, FIELD(gpuDirectRDMASupported)},
      {cudaDevAttrGPUDirectRDMAFlushWritesOptions, 1, FIELD(gpuDirectRDMAFlushWritesOptions)},
      {cudaDevAttrGPUDirectRDMAWritesOrdering, 100, FIELD(gpuDirectRDMAWritesOrdering)},
      {cudaDevAttrMemoryPoolSupportedHandleTypes, 9, FIELD(memoryPoolSupportedHandleTypes)},
      {cudaDevAttrClusterLaunch, since_hopper, FIELD(clusterLaunch)},
      {cudaDevAttrDeferredMappingCudaArraySupported, 1, FIELD(deferredMappingCudaArraySupported)},
      {cudaDevAttrIpcEventSupport, 1, FIELD(ipcEventSupported)},
      {cudaDevAttrMemSyncDomainCount, gpu.sync_domains},
      {cudaDevAttrNumaConfig, 0, FIELD(deviceNumaConfig)},
      {cudaDevAttrNumaId, -1, FIELD(deviceNumaId)},
      {cudaDevAttrMpsEnabled, 0, FIELD(mpsEnabled)},
      {cudaDevAttrHostNumaId, 0, FIELD(hostNumaId)},
      {cudaDevAttrD3D12CigSupported, 0},
      {cudaDevAttrVulkanCigSupported, 0},
      {cudaDevAttrHostNumaMemoryPoolsSupported, 1},
      {cudaDevAttrHostNumaMultinodeIpcSupported, 0, FIELD(hostNumaMultinodeIpcSupported)},
      {cudaDevAttrHostMemoryPoolsSupported, 1},
      {cudaDevAttrOnlyPartialHostNativeAtomicSupported, 0},
      {cudaDevAttrPciBusId, 0, FIELD(pciBusID)},
      {cudaDevAttrPciDeviceId, 0, FIELD(pciDeviceID)},
      {cudaDevAttrPciDomainId, 0, FIELD(pciDomainID)},
      {cudaDevAttrGpuPciDeviceId, 0, FIELD(gpuPciDeviceID)},
      {cudaDevAttrGpuPciSubsystemId, 0, FIELD(gpuPciSubsystemID)},
      // The runtime has no name for these, and answers all the same.
      {CU_DEVICE_ATTRIBUTE_CAN_TEX2D_GATHER, 1},
      {CU_DEVICE_ATTRIBUTE_CAN_USE_STREAM_MEM_OPS_V1, 0},
      {CU_DEVICE_ATTRIBUTE_CAN_USE_64_BIT_STREAM_MEM_OPS_V1, 0},
      {CU_DEVICE_ATTRIBUTE_CAN_USE_STREAM_WAIT_VALUE_NOR_V1, 0},
      {CU_DEVICE_ATTRIBUTE_COOPERATIVE_MULTI_DEVICE_LAUNCH, 1},
      {CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED, 1},
      {CU_DEVICE_ATTRIBUTE_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR_SUPPORTED, 1},
      {CU_DEVICE_ATTRIBUTE_HANDLE_TYPE_WIN32_HANDLE_SUPPORTED, 0},
      {CU_DEVICE_ATTRIBUTE_HANDLE_TYPE_WIN32_KMT_HANDLE_SUPPORTED, 0},
      {CU_DEVICE_ATTRIBUTE_GENERIC_COMPRESSION_SUPPORTED, 1},
      {CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_WITH_CUDA_VMM_SUPPORTED, 1},
      {CU_DEVICE_ATTRIBUTE_CAN_USE_64_BIT_STREAM_MEM_OPS, 1},
      {CU_DEVICE_ATTRIBUTE_CAN_USE_STREAM_WAIT_VALUE_NOR, 1},
      {CU_DEVICE_ATTRIBUTE_TENSOR_MAP_ACCESS_SUPPORTED, since_hopper},
      {CU_DEVICE_ATTRIBUTE_UNIFIED_FUNCTION_POINTERS, since_hopper},
      {CU_DEVICE_ATTRIBUTE_DMA_BUF_SUPPORTED, 1},
      {CU_DEVICE_ATTRIBUTE_HOST_ALLOC_DMA_BUF_SUPPORTED, 0},
      {CU_DEVICE_ATTRIBUTE_HANDLE_TYPE_FABRIC_SUPPORTED, 1},
      {CU_DEVICE_ATTRIBUTE_MULTICAST_SUPPORTED, 0},
      {CU_DEVICE_ATTRIBUTE_MEM_DECOMPRESS_ALGORITHM_MASK, 0},
      {CU_DEVICE_ATTRIBUTE_MEM_DECOMPRESS_MAXIMUM_LENGTH, 0},
      {CU_DEVICE_ATTRIBUTE_HOST_NUMA_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED, 1},
      {CU_DEVICE_ATTRIBUTE_HOST_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED, 1},
  };
}

#undef FIELD

const std::vector<Attribute>& attributes() {
  static const auto& table = *new auto(attributes_of(visible_gpu()));  // a program may ask while it exits
  return table;
}

}  // namespace

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int device) {
  return api(__func__, [&](ApiCall&) -> ApiResult<> {
    if (device != 0) return check_device(device);
    const auto known = std::ranges::find(attributes(), static_cast<int>(attribute), &Attribute::id);
    if (known != attributes().end()) return give(value, static_cast<int>(known->value));
    if (attribute <= 0 || attribute >= cudaDevAttrMax) return invalid_value();
    return unsupported("device attribute " + std::to_string(attribute) + " is not supported");
  });
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* out, int device) {
  return run_api(__func__, ApiCall::Needs::Runtime, [&](ApiCall&) -> ApiResult<> {
    if (device != 0) return check_device(device);
    cudaDeviceProp properties{.totalGlobalMem = visible_gpu().memory_bytes,
                              .unifiedFunctionPointers = visible_gpu().has_clusters() ? 1 : 0};
    std::snprintf(properties.name, sizeof properties.name, "%s", visible_gpu().name);
    std::ranges::copy(kUuid, properties.uuid.bytes);
    for (const Attribute& attribute : attributes()) {
      if (attribute.set_property != nullptr)
        attribute.set_property(properties, static_cast<int>(attribute.value));
    }
    return give(out, properties);
  });
}

cudaError_t cudaDeviceGetPCIBusId(char* id, int length, int device) {
  return api(__func__, [&](ApiCall&) -> ApiResult<> {
    if (device != 0) return check_device(device);
    return require(id != nullptr && length > 0 && std::snprintf(id, length, "%s", "0000:00:00.0") < length);
  });
}

cudaError_t cudaDeviceGetByPCIBusId(int* device, const char* id) {
  return api(__func__, [&](ApiCall&) -> ApiResult<> {
    const std::string_view text = id != nullptr ? id : "";
    if (text.find(':') == std::string_view::npos) return invalid_value();
    return text.find_first_not_of("0:.") == std::string_view::npos ? give(device, 0)
                                                                   : Failure{Status::InvalidDevice};
  });
}
