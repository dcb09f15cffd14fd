#include <cstdio>

__global__ void nothing() {}

int main() {
  cudaDeviceProp device{};
  cudaGetDeviceProperties(&device, 0);
  std::printf("%s: %d.%d, %d threads, %zu KB\n", device.name, device.major, device.minor,
              device.maxThreadsPerMultiProcessor, device.sharedMemPerBlockOptin / 1024);
  nothing<<<1, 1>>>();
  return cudaGetLastError() != cudaSuccess || cudaDeviceSynchronize() != cudaSuccess;
}
