// nvcc: --default-stream per-thread
// Threads with streams of their own share registered memory, and hand device memory on through the host.
#include <thread>
#include <vector>

#include "../runtime/require.h"

__global__ void add(int* cell, int amount) { *cell += amount; }

int main() {
  constexpr int kThreads = 8;
  std::vector<int> host(4096);
  int *device, *mapped;
  OK(cudaHostRegister(host.data(), host.size() * sizeof(int), cudaHostRegisterMapped));
  OK(cudaHostGetDevicePointer(&mapped, host.data(), 0));
  OK(cudaMallocAsync(&device, kThreads * sizeof(int), 0));
  OK(cudaMemsetAsync(device, 0, kThreads * sizeof(int)));
  OK(cudaStreamSynchronize(0));
  for (int round = 0; round < 2; ++round) {
    std::vector<std::thread> threads;
    for (int i = 0; i < kThreads; ++i) {
      threads.emplace_back([&, i] {
        for (int step = 0; step < 10; ++step) {
          host[2048 + i] = step;
          add<<<1, 1>>>(mapped + 2048 + i, 1);
          add<<<1, 1>>>(device + (i + round) % kThreads, 1);
          OK(cudaStreamSynchronize(0));
          REQUIRE(host[2048 + i] == step + 1);
        }
      });
    }
    for (std::thread& thread : threads) thread.join();
  }
  OK(cudaFreeAsync(device, 0));
  OK(cudaHostUnregister(host.data()));
}
