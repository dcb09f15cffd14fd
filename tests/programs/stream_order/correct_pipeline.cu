// Double buffering: events keep each buffer's users apart, on the host and on the device.
#include <cstdio>

#include "../runtime/require.h"

__global__ void increment(int* values, int count) {
  for (int i = threadIdx.x; i < count; i += blockDim.x) values[i] += 1;
}

int main() {
  constexpr int kCount = 20001;  // so that the halves share a page
  int *host, *device;
  cudaStream_t copies, kernels;
  cudaEvent_t uploaded, computed, downloaded[2];
  OK(cudaMallocHost(&host, 2 * kCount * sizeof(int)));
  OK(cudaMalloc(&device, 2 * kCount * sizeof(int)));
  for (auto* stream : {&copies, &kernels}) OK(cudaStreamCreateWithFlags(stream, cudaStreamNonBlocking));
  for (auto* event : {&uploaded, &computed, &downloaded[0], &downloaded[1]}) OK(cudaEventCreate(event));
  FILE* zeros = std::fopen("/dev/zero", "r");

  for (int step = 0; step < 6; ++step) {
    int *mine = host + step % 2 * kCount, *buffer = device + step % 2 * kCount;
    while (cudaEventQuery(downloaded[step % 2]) == cudaErrorNotReady) continue;
    REQUIRE(step < 2 || mine[0] + mine[kCount - 1] == 2);
    REQUIRE(std::fread(mine, sizeof(int), kCount, zeros) == kCount);  // a system call, beside pending bytes
    OK(cudaMemcpyAsync(buffer, mine, kCount * sizeof(int), cudaMemcpyHostToDevice, copies));
    OK(cudaEventRecord(uploaded, copies));
    OK(cudaStreamWaitEvent(kernels, uploaded));
    increment<<<1, 64, 0, kernels>>>(buffer, kCount);
    OK(cudaEventRecord(computed, kernels));
    OK(cudaStreamWaitEvent(copies, computed));
    OK(cudaMemcpyAsync(mine, buffer, kCount * sizeof(int), cudaMemcpyDeviceToHost, copies));
    OK(cudaEventRecord(downloaded[step % 2], copies));
  }
  OK(cudaFree(device));
  OK(cudaFreeHost(host));
}
