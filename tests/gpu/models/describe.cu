// It fails unless occupancy is what the toolkit's calculator makes of the device's properties.
#include <cuda_occupancy.h>

#include <cstdio>

__global__ void nothing() {}

int main() {
  cudaDeviceProp device{};
  cudaGetDeviceProperties(&device, 0);
  std::printf("%s: %d.%d, %d threads, %zu KB\n", device.name, device.major, device.minor,
              device.maxThreadsPerMultiProcessor, device.sharedMemPerBlockOptin / 1024);
  cudaFuncAttributes kernel{};
  cudaFuncGetAttributes(&kernel, nothing);
  const cudaOccDeviceProp their_device(device);
  const cudaOccFuncAttributes their_kernel(kernel);
  const cudaOccDeviceState state;
  for (int threads = 32; threads <= 1024; threads += 96) {
    for (size_t bytes = 0; bytes <= device.sharedMemPerBlock; bytes += 3001) {
      int blocks = 0;
      cudaOccResult theirs{};
      cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, nothing, threads, bytes);
      cudaOccMaxActiveBlocksPerMultiprocessor(&theirs, &their_device, &their_kernel, &state, threads, bytes);
      if (blocks != theirs.activeBlocksPerMultiprocessor) return 1;
    }
  }
  nothing<<<1, 1>>>();
  return cudaGetLastError() != cudaSuccess || cudaDeviceSynchronize() != cudaSuccess;
}
