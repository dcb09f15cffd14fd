// What launches, function attributes and occupancy queries return.
#include "show.h"

__global__ void plain(int* out, char tag, double scale) {}
__global__ void __launch_bounds__(128) bounded() {}
__global__ void tiled(int* out) {
  __shared__ int tile[1024];
  tile[threadIdx.x] = threadIdx.x;
  __syncthreads();
  if (out) *out = tile[0];
}
void not_a_kernel() {}

int main() {
  SHOW_LAUNCH(plain<<<0, 1>>>(nullptr, 0, 0));
  SHOW_LAUNCH(plain<<<1, 0>>>(nullptr, 0, 0));
  SHOW_LAUNCH(plain<<<1, 1025>>>(nullptr, 0, 0));
  SHOW_LAUNCH(plain<<<1, dim3(32, 33)>>>(nullptr, 0, 0));
  SHOW_LAUNCH(plain<<<1, dim3(1, 1, 65)>>>(nullptr, 0, 0));
  SHOW_LAUNCH(plain<<<dim3(1, 65536), 1>>>(nullptr, 0, 0));
  SHOW_LAUNCH(plain<<<0x80000000u, 1>>>(nullptr, 0, 0));
  SHOW_LAUNCH(plain<<<1, 1, 49152>>>(nullptr, 0, 0));
  SHOW_LAUNCH(plain<<<1, 1, 49153>>>(nullptr, 0, 0));
  SHOW_LAUNCH(bounded<<<1, 129>>>());
  SHOW_LAUNCH(bounded<<<1, dim3(2, 64)>>>());
  SHOW_LAUNCH(tiled<<<1, 1, 45056>>>(nullptr));
  SHOW_LAUNCH(tiled<<<1, 1, 45057>>>(nullptr));
  SHOW(cudaLaunchKernel(reinterpret_cast<void*>(not_a_kernel), 1, 1, nullptr, 0, 0));
  SHOW(cudaLaunchKernel(static_cast<void*>(nullptr), 1, 1, nullptr, 0, 0));
  SHOW(cudaLaunchKernel(bounded, 1, 1, nullptr, 0, 0));
  SHOW(cudaLaunchKernel(bounded, 1, 2000, nullptr, 0, 0));

  cudaFuncAttributes a{};
  SHOW(cudaFuncGetAttributes(&a, not_a_kernel));
  SHOW(cudaFuncGetAttributes(&a, bounded));
  VALUE(a.maxThreadsPerBlock);
  SHOW(cudaFuncGetAttributes(&a, tiled));
  VALUE(a.sharedSizeBytes);
  VALUE(a.maxDynamicSharedSizeBytes);
  VALUE(a.maxThreadsPerBlock);
  VALUE(a.ptxVersion);
  VALUE(a.binaryVersion);
  VALUE(a.preferredShmemCarveout);
  SHOW(cudaFuncSetAttribute(tiled, cudaFuncAttributeMaxDynamicSharedMemorySize, 232448 - 4095));
  SHOW(cudaFuncSetAttribute(tiled, cudaFuncAttributeMaxDynamicSharedMemorySize, 232448 - 4096));
  SHOW_LAUNCH(tiled<<<1, 1, 232448 - 4096>>>(nullptr));
  SHOW(cudaFuncSetAttribute(tiled, cudaFuncAttributePreferredSharedMemoryCarveout, 101));
  SHOW(cudaFuncSetAttribute(tiled, cudaFuncAttribute(3), 1));
  size_t offset = 0, size = 0;
  SHOW(cudaFuncGetParamInfo(reinterpret_cast<void*>(plain), 2, &offset, &size));
  VALUE(offset);
  VALUE(size);
  SHOW(cudaFuncGetParamInfo(reinterpret_cast<void*>(plain), 3, &offset, &size));
  const char* name = "";
  SHOW(cudaFuncGetName(&name, plain));
  std::puts(name);

  int blocks = -1, threads = -1;
  for (int block : {0, 1, 96, 256, 1024, 1025}) {
    for (size_t shared : {0, 10000, 100000, 240000}) {
      const cudaError_t result = cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, tiled, block, shared);
      std::printf("%d threads, %zu bytes: %s, %d blocks\n", block, shared, cudaGetErrorName(result),
                  result == cudaSuccess ? blocks : 0);
    }
  }
  cudaGetLastError();
  SHOW(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, plain, 32, 60000));
  VALUE(blocks);
  SHOW(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, bounded, 256, 0));
  VALUE(blocks);
  SHOW(cudaOccupancyMaxPotentialBlockSize(&blocks, &threads, bounded));
  VALUE(blocks);
  VALUE(threads);
  SHOW(cudaOccupancyAvailableDynamicSMemPerBlock(&size, tiled, 4, 256));
  VALUE(size);
  SHOW(cudaDeviceSynchronize());
}
