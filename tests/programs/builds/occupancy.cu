// Attributes, occupancy and launches of kernels that need many registers, barriers or much shared memory.
// nvcc: -lcuda
#include "show.h"

template <int kRegisters>
__global__ void __maxnreg__(kRegisters) hungry(volatile int* data) {
  if (data == nullptr) return;
  int kept[kRegisters];
#pragma unroll
  for (int i = 0; i < kRegisters; ++i) kept[i] = *data;
#pragma unroll
  for (int i = kRegisters; i-- > 0;) *data = kept[i];
}

template <int kLast>
__global__ void barriers(volatile int* data) {
  if (data != nullptr) asm volatile("bar.sync %0;" ::"n"(kLast));
}

__global__ void __launch_bounds__(96) bounded(volatile int*) {}

__global__ void tiled(volatile int* data) {
  __shared__ volatile char flags[3];
  __shared__ volatile double sums[500];
  __shared__ volatile short counts[7];
  if (data != nullptr) *data = flags[*data] + sums[*data] + counts[*data];
}

using Kernel = void (*)(volatile int*);

int resident(Kernel kernel, int threads, size_t bytes) {
  int blocks = -1;
  cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel, threads, bytes);
  return blocks;
}

void describe(const char* name, Kernel kernel) {
  cudaFuncAttributes it{};
  cudaFuncGetAttributes(&it, kernel);
  std::printf("%s: %d registers, %d threads, %zu local, %zu shared, PTX %d, binary %d\n  resident:", name,
              it.numRegs, it.maxThreadsPerBlock, it.localSizeBytes, it.sharedSizeBytes, it.ptxVersion,
              it.binaryVersion);
  for (const int threads : {1, 32, 33, 96, 128, 160, 256, 288, 384, 416, 640, 672, 800, 896, 1024, 1025})
    std::printf(" %d", resident(kernel, threads, 0));

  int grid = 0, block = 0, clusters = 0, size = 0;
  cudaOccupancyMaxPotentialBlockSize(&grid, &block, kernel);
  std::printf("\n  best: %d of %d", grid, block);
  cudaFunction_t function = nullptr;
  cudaGetFuncBySymbol(&function, reinterpret_cast<void*>(kernel));
  cuOccupancyMaxPotentialBlockSize(&grid, &block, function, nullptr, 0, 0);
  std::printf(", and by the driver %d of %d\n", grid, block);

  cudaLaunchAttribute pair{cudaLaunchAttributeClusterDimension};
  pair.val.clusterDim = {2, 1, 1};
  for (const int threads : {96, it.maxThreadsPerBlock, it.maxThreadsPerBlock + 1}) {
    const cudaLaunchConfig_t config{2, threads, 0, nullptr, &pair, 1};
    size_t bytes = 0;
    clusters = size = -1;
    std::printf("  %d threads: %s", threads,
                name_of(cudaOccupancyMaxActiveClusters(&clusters, kernel, &config)));
    std::printf(" %d pairs, %s", clusters,
                name_of(cudaOccupancyMaxPotentialClusterSize(&size, kernel, &config)));
    std::printf(" up to %d, %s", size,
                name_of(cudaOccupancyAvailableDynamicSMemPerBlock(&bytes, kernel, 8, threads)));
    std::printf(" %zu bytes, %s", bytes, name_of(cudaLaunchKernelEx(&config, kernel, nullptr)));
    void* data = nullptr;
    void* arguments[] = {&data};
    std::printf(", %s\n",
                name_of(cuLaunchKernel(function, 1, 1, 1, threads, 1, 1, 0, nullptr, arguments, nullptr)));
  }
}

void by_shared_bytes(const char* what, int value, Kernel kernel) {
  std::printf("%s %d:", what, value);
  for (const int bytes : {0, 1000, 7168, 7169, 20000, 40000, 70000, 120000})
    std::printf(" %d", resident(kernel, 32, bytes));
  size_t left = 0;
  const char* status = name_of(cudaOccupancyAvailableDynamicSMemPerBlock(&left, kernel, 4, 32));
  std::printf("; %s, %zu left\n", status, left);
}

#define DESCRIBE(...) describe(#__VA_ARGS__, __VA_ARGS__)

int main() {
  DESCRIBE(hungry<33>);
  DESCRIBE(hungry<65>);
  DESCRIBE(hungry<80>);
  DESCRIBE(hungry<100>);
  DESCRIBE(hungry<168>);
  DESCRIBE(hungry<255>);
  DESCRIBE(barriers<1>);
  DESCRIBE(barriers<2>);
  DESCRIBE(barriers<15>);
  DESCRIBE(bounded);
  DESCRIBE(tiled);

  cudaFuncSetAttribute(bounded, cudaFuncAttributeMaxDynamicSharedMemorySize, 200000);
  for (const cudaFuncCache preference : {cudaFuncCachePreferShared, cudaFuncCachePreferL1,
                                         cudaFuncCachePreferEqual, cudaFuncCachePreferNone}) {
    cudaFuncSetCacheConfig(bounded, preference);
    by_shared_bytes("the kernel's cache preference", preference, bounded);
  }
  for (const int percent : {0, 1, 3, 4, 7, 8, 14, 15, 28, 29, 43, 44, 57, 58, 71, 72, 85, 86, 100}) {
    cudaFuncSetAttribute(bounded, cudaFuncAttributePreferredSharedMemoryCarveout, percent);
    by_shared_bytes("carveout", percent, bounded);
  }
  cudaFuncSetCacheConfig(bounded, cudaFuncCachePreferL1);
  by_shared_bytes("that, and the kernel's cache preference", cudaFuncCachePreferL1, bounded);

  void* data = nullptr;
  void* arguments[] = {&data};
  SHOW(cudaLaunchCooperativeKernel(hungry<100>, 1, 1024, arguments));
  SHOW(cudaLaunchKernel(hungry<100>, 1, 1024, arguments, 100000));
  SHOW(cudaDeviceSynchronize());
}
