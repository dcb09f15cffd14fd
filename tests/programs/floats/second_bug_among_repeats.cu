// expect: nan
// findings: 2
// says: outside its domain
// Every thread of every launch makes the same NaN. The last block of the last launch alone makes another.
#include "../device_array.h"

constexpr int kBlocks = 512, kThreads = 128, kLaunches = 4;

__global__ void step(float* roots, float* logs, float level, int launch) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  roots[i] = sqrtf(level - i);  // FAULT
  logs[i] = logf(float(kBlocks + kLaunches - 2) - 0.5f - blockIdx.x - launch);
}

int main() {
  DeviceArray<float> roots(kBlocks * kThreads, 0), logs(kBlocks * kThreads, 0);
  for (int launch = 0; launch < kLaunches; ++launch) step<<<kBlocks, kThreads>>>(roots, logs, -1, launch);
  return cudaDeviceSynchronize();
}
