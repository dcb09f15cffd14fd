// ptxemu: --check default
// Memory pools, advice on managed memory, and the attributes of streams and kernels.
// refusals: deliberate
#include <cstdint>

#include "show.h"

__global__ void plain() {}
__global__ void __cluster_dims__(2) paired() {}

cudaStream_t stream;
cudaMemPool_t pool;
void *first, *second;

uint64_t figure(cudaMemPoolAttr attribute) {
  uint64_t value = 0;
  cudaMemPoolGetAttribute(pool, attribute, &value);
  return value;
}
#define FIGURES()                                                                      \
  std::printf("used %lu of %lu, at most %lu\n", figure(cudaMemPoolAttrUsedMemCurrent), \
              figure(cudaMemPoolAttrReservedMemCurrent), figure(cudaMemPoolAttrUsedMemHigh))

void pools() {
  SHOW(cudaDeviceGetDefaultMemPool(&pool, 1));
  SHOW(cudaDeviceGetMemPool(&pool, 1));
  SHOW(cudaDeviceGetDefaultMemPool(&pool, 0));
  SHOW(cudaMemPoolDestroy(pool));
  VALUE(figure(cudaMemPoolReuseAllowOpportunistic));
  cudaMallocAsync(&first, 1000, stream);
  FIGURES();
  cudaFreeAsync(first, stream);
  FIGURES();
  cudaStreamSynchronize(stream);
  FIGURES();
  uint64_t value = 1;
  SHOW(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrUsedMemHigh, &value));
  SHOW(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrUsedMemCurrent, &value));
  value = UINT64_MAX;
  SHOW(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &value));
  cudaMallocAsync(&first, 40 << 20, stream);
  SHOW(cudaFreeAsync(first, stream));
  cudaDeviceSynchronize();
  FIGURES();
  SHOW(cudaMemPoolTrimTo(pool, 0));
  FIGURES();
  cudaMemAccessDesc access{{cudaMemLocationTypeDevice, 0}, cudaMemAccessFlagsProtNone};
  SHOW(cudaMemPoolSetAccess(pool, &access, 1));
  SHOW(cudaMemPoolGetAccess(&access.flags, pool, &access.location));
  VALUE(access.flags);
  SHOW(cudaMemPoolSetAccess(pool, &access, 1));
  access.location.id = 1;
  SHOW(cudaMemPoolSetAccess(pool, &access, 1));

  cudaMemPoolProps properties{};
  SHOW(cudaMemPoolCreate(&pool, &properties));
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location = {cudaMemLocationTypeDevice, 1};
  SHOW(cudaMemPoolCreate(&pool, &properties));
  properties.location.id = 0;
  properties.maxSize = 2 << 20;
  SHOW(cudaMemPoolCreate(&pool, &properties));
  SHOW(cudaMallocFromPoolAsync(&second, 100 << 20, pool, stream));
  SHOW(cudaDeviceSetMemPool(0, pool));
  SHOW(cudaMallocAsync(&first, 4 << 20, stream));
  FIGURES();
  SHOW(cudaMemPoolDestroy(pool));
  SHOW(cudaFreeAsync(first, stream));
  SHOW(cudaMallocAsync(&first, 100 << 20, stream));
  SHOW(cudaFreeAsync(first, stream));
}

char* managed;
int advice(cudaMemRangeAttribute attribute, size_t bytes) {
  int value = 99;
  cudaMemRangeGetAttribute(&value, sizeof value, attribute, managed, bytes);
  return value;
}

void managed_memory() {
  const cudaMemLocation device{cudaMemLocationTypeDevice, 0}, host{cudaMemLocationTypeHost, 0};
  const cudaMemLocation absent{cudaMemLocationTypeDevice, 1};
  cudaMallocManaged(&managed, 1 << 20);
  VALUE(advice(cudaMemRangeAttributePreferredLocation, 4096));
  VALUE(advice(cudaMemRangeAttributeAccessedBy, 4096));
  SHOW(cudaMemAdvise(managed, 4096, cudaMemAdviseSetReadMostly, device));
  VALUE(advice(cudaMemRangeAttributeReadMostly, 4096));
  VALUE(advice(cudaMemRangeAttributeReadMostly, 1 << 20));
  SHOW(cudaMemAdvise(managed, 4096, cudaMemAdviseSetPreferredLocation, host));
  VALUE(advice(cudaMemRangeAttributePreferredLocation, 4096));
  VALUE(advice(cudaMemRangeAttributePreferredLocationType, 4096));
  SHOW(cudaMemAdvise(managed, 4096, cudaMemAdviseSetAccessedBy, device));
  VALUE(advice(cudaMemRangeAttributeAccessedBy, 4096));
  SHOW(cudaMemAdvise(managed, 4096, cudaMemAdviseSetAccessedBy, absent));
  SHOW(cudaMemAdvise(managed, 0, cudaMemAdviseSetReadMostly, device));
  SHOW(cudaMemAdvise(managed, 4096, cudaMemoryAdvise(9), device));
  SHOW(cudaMemPrefetchAsync(managed, 4096, device, 0, stream));
  cudaStreamSynchronize(stream);
  VALUE(advice(cudaMemRangeAttributeLastPrefetchLocation, 4096));
  SHOW(cudaMemPrefetchAsync(managed, 0, device, 0, stream));
  SHOW(cudaMemPrefetchAsync(managed, 4096, absent, 0, stream));
  SHOW(cudaMemPrefetchAsync(managed, 4096, device, 1, stream));
  SHOW(cudaStreamAttachMemAsync(stream, managed, 4096));
  SHOW(cudaStreamAttachMemAsync(stream, managed + 8));
  SHOW(cudaStreamAttachMemAsync(0, managed));
  SHOW(cudaStreamAttachMemAsync(stream, managed));

  void* targets[] = {managed, managed + 8};
  const void* sources[] = {"batched", "copies"};
  const size_t sizes[] = {8, 7};
  cudaMemcpyAttributes attributes{cudaMemcpySrcAccessOrderStream};
  SHOW(cudaMemcpyBatchAsync(targets, sources, sizes, 2, attributes, 0));
  SHOW(cudaMemcpyBatchAsync(targets, sources, sizes, 2, attributes, stream));
  cudaStreamSynchronize(stream);
  std::printf("%s %s\n", managed, managed + 8);
}

void attributes() {
  cudaStreamAttrValue value{};
  SHOW(cudaStreamGetAttribute(stream, cudaStreamAttributeSynchronizationPolicy, &value));
  VALUE(int(value.syncPolicy));
  SHOW(cudaStreamGetAttribute(stream, cudaLaunchAttributeCooperative, &value));
  value.priority = -100;
  SHOW(cudaStreamSetAttribute(stream, cudaStreamAttributePriority, &value));
  int number;
  cudaStreamGetPriority(stream, &number);
  VALUE(number);
  value.accessPolicyWindow = {managed, 4096, 2, cudaAccessPropertyPersisting, cudaAccessPropertyNormal};
  SHOW(cudaStreamSetAttribute(stream, cudaStreamAttributeAccessPolicyWindow, &value));
  value.accessPolicyWindow.hitRatio = 0.5f;
  SHOW(cudaStreamSetAttribute(stream, cudaStreamAttributeAccessPolicyWindow, &value));
  SHOW(cudaStreamCopyAttributes(cudaStreamPerThread, stream));
  SHOW(cudaStreamGetAttribute(cudaStreamPerThread, cudaStreamAttributeAccessPolicyWindow, &value));
  VALUE(value.accessPolicyWindow.num_bytes);

  cudaFuncAttributes of_kernel;
  cudaFuncGetAttributes(&of_kernel, paired);
  VALUE(of_kernel.requiredClusterWidth * 100 + of_kernel.requiredClusterHeight * 10 +
        of_kernel.clusterDimMustBeSet);
  SHOW(cudaFuncSetAttribute(paired, cudaFuncAttributeRequiredClusterWidth, 4));
  SHOW(cudaFuncSetAttribute(plain, cudaFuncAttributeClusterDimMustBeSet, 1));
  SHOW_LAUNCH(paired<<<3, 1>>>());
  cudaLaunchAttribute cluster{cudaLaunchAttributeClusterDimension};
  cluster.val.clusterDim = {16, 1, 1};
  const cudaLaunchConfig_t config{16, 1024, 0, stream, &cluster, 1};
  SHOW(cudaLaunchKernelEx(&config, plain));
  SHOW(cudaFuncSetAttribute(plain, cudaFuncAttributeNonPortableClusterSizeAllowed, 1));
  SHOW(cudaLaunchKernelEx(&config, plain));
  SHOW(cudaOccupancyMaxPotentialClusterSize(&number, plain, &config));
  VALUE(number);
  cluster.val.clusterDim.x = 2;
  SHOW(cudaOccupancyMaxActiveClusters(&number, plain, &config));
  VALUE(number);
  cluster.id = cudaLaunchAttributeID(99);
  SHOW(cudaLaunchKernelEx(&config, plain));
  SHOW(cudaLaunchCooperativeKernel(plain, 264, 1024, nullptr));
  SHOW(cudaLaunchCooperativeKernel(plain, 265, 1024, nullptr));
  SHOW(cudaDeviceGetP2PAttribute(&number, cudaDevP2PAttrAccessSupported, 0, 0));
  SHOW(cudaDeviceGetByPCIBusId(&number, "ffff:ff:1f.0"));
  SHOW(cudaDeviceSynchronize());
}

int main() {
  std::setvbuf(stdout, nullptr, _IONBF, 0);
  cudaStreamCreate(&stream);
  pools();
  managed_memory();
  attributes();
}
