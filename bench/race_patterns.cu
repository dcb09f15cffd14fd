// race_patterns NAME SIZE: correct kernels that are hard on the race check. The work is linear in the size.
#include <cooperative_groups.h>

#include <cstring>

#include "workloads/harness.h"

constexpr int kThreads = 256;

// A cell of history for each byte, with two readers and a writer.
__global__ void bytes(unsigned char* image, int n) {
  const int i = blockIdx.x * kThreads + threadIdx.x;
  const int mean = (image[i] + image[i ^ 1]) / 2;
  __syncthreads();
  image[i] = mean;
}

// Every block learns of all that came before it.
__global__ void tickets(unsigned* words, int n) {
  words[1 + blockIdx.x * kThreads + threadIdx.x] = threadIdx.x;
  __threadfence();
  __syncthreads();
  if (!__syncthreads_or(threadIdx.x == 0 && atomicAdd(words, 1) == gridDim.x - 1)) return;
  __threadfence();
  unsigned sum = 0;
  for (int i = threadIdx.x; i < n; i += kThreads) sum += words[1 + i];
  atomicAdd(words, sum);
}

// So does every warp, through one lock.
__global__ void lock(unsigned* words, int n) {
  const unsigned sum = __reduce_add_sync(~0u, words[2 + blockIdx.x * kThreads + threadIdx.x]);
  if (threadIdx.x % 32 != 0) return;
  while (atomicCAS(words, 0, 1) != 0) {
  }
  __threadfence();
  words[1] += sum;
  __threadfence();
  atomicExch(words, 0);
}

// All blocks are resident, and each learns of all the others in every round.
__global__ void grid_sync(unsigned* words, int n) {
  const int threads = gridDim.x * kThreads;
  const int t = blockIdx.x * kThreads + threadIdx.x;
  for (int start = 0; start + 2 * threads <= n; start += threads) {
    words[start + threads + t] = words[start + threads - 1 - t] + 1;
    cooperative_groups::this_grid().sync();
  }
}

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  int n = std::atoi(argv[2]);
  const auto is = [&](const char* name) { return std::strcmp(argv[1], name) == 0; };
  const size_t size = is("bytes") ? n : (n + 2) * sizeof(unsigned);
  void* memory = nullptr;
  check(cudaMalloc(&memory, size));
  check(cudaMemset(memory, 0, size));
  void* arguments[] = {&memory, &n};
  kernelSeconds([&] {
    if (is("grid_sync")) {
      check(cudaLaunchCooperativeKernel((void*)grid_sync, 264, kThreads, arguments));
    } else {
      check(cudaLaunchKernel(is("bytes")  ? (void*)bytes
                             : is("lock") ? (void*)lock
                                          : (void*)tickets,
                             n / kThreads, kThreads, arguments));
    }
  });
  std::puts("");
}
