// Variables, registered memory, 3D transfers, cudaLaunchKernelEx and a reset move the right bytes.
#include <cfenv>
#include <numeric>
#include <vector>

#include "require.h"

__device__ int counter = 40;
__constant__ int steps[2];
__managed__ int total = 100;

__global__ void advance() { total += counter += steps[1]; }
__global__ void add(float* values, float addend) { values[threadIdx.x] += addend; }

void variables() {
  const int step = 2;
  int value = 0;
  total += 1;
  OK(cudaMemcpyToSymbol(steps, &step, sizeof step, sizeof step));
  advance<<<1, 1>>>();
  OK(cudaMemcpyFromSymbol(&value, counter, sizeof value));
  REQUIRE(value == 42 && total == 143);
  OK(cudaMemcpyFromSymbol(&value, total, sizeof value));
  REQUIRE(value == 143);
}

void boxes() {
  cudaPitchedPtr device;
  OK(cudaMalloc3D(&device, {8, 4, 3}));
  OK(cudaMemset3D(device, 99, {8, 4, 3}));
  char host[3][4][8], back[3][4][8];
  std::iota(&host[0][0][0], &host[0][0][0] + sizeof host, 0);
  cudaMemcpy3DParms part{};
  part.srcPtr = {host, 8, 8, 4};
  part.srcPos = {1, 2, 0};
  part.dstPtr = device;
  part.dstPos = {4, 1, 1};
  part.extent = {3, 2, 2};
  part.kind = cudaMemcpyHostToDevice;
  OK(cudaMemcpy3DAsync(&part));
  OK(cudaMemcpy2D(back, 8, device.ptr, device.pitch, 8, 4 * 3, cudaMemcpyDeviceToHost));
  for (int i = 0; i < sizeof back; ++i) {
    const int z = i / 32, y = i / 8 % 4, x = i % 8;
    const bool inside = z >= 1 && y >= 1 && y < 3 && x >= 4 && x < 7;
    REQUIRE(back[z][y][x] == (inside ? host[z - 1][y + 1][x - 3] : 99));
  }
  OK(cudaFree(device.ptr));
}

// The host's rounding mode is not the device's.
void registered_memory() {
  std::vector<float> values(32, 1.0f);
  OK(cudaHostRegister(values.data(), 32 * sizeof(float), cudaHostRegisterMapped));
  const cudaLaunchConfig_t config{1, 32};
  OK(cudaLaunchKernelEx(&config, add, values.data(), 0x1p-30f));
  OK(cudaLaunchKernelEx(&config, add, values.data(), 2.0f));
  OK(cudaHostUnregister(values.data()));
  REQUIRE(values[31] == 3.0f);
}

int main() {
  std::fesetround(FE_UPWARD);
  variables();
  boxes();
  registered_memory();

  size_t before, after, total_bytes;
  void* memory;
  OK(cudaMemGetInfo(&before, &total_bytes));
  OK(cudaMalloc(&memory, 1 << 24));
  OK(cudaMemGetInfo(&after, &total_bytes));
  REQUIRE(before - after >= 1 << 24);
  OK(cudaDeviceReset());
  REQUIRE(cudaFree(memory) == cudaErrorInvalidValue);
}
