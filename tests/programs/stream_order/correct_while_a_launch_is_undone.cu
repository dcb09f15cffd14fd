// A kernel that hands data from block to block is started again, once that shows. What a host thread has
// written beside it meanwhile must stay, and the kernel's own updates must count once.
#include <atomic>
#include <thread>

#include "../runtime/require.h"

constexpr int kBlocks = 64;

__global__ void chain(int* cells, int* turn) {
  for (int i = 0; i < 2000; ++i) atomicAdd(&cells[1], 1);
  if (threadIdx.x != 0) return;
  while (atomicAdd(turn, 0) != blockIdx.x) {
  }
  __threadfence();
  if (blockIdx.x >= kBlocks / 2) cells[0] += 1;
  __threadfence();
  atomicAdd(turn, 1);
}

int main() {
  int *cells, *turn;
  OK(cudaMallocManaged(&cells, 16 << 10));
  OK(cudaMalloc(&turn, sizeof(int)));
  OK(cudaMemset(turn, 0, sizeof(int)));
  volatile int& beside = cells[3000];
  cells[0] = cells[1] = beside = 0;
  std::atomic<bool> stops{false};
  int writes = 0;
  std::thread writer([&] {
    for (; !stops; ++writes) beside = beside + 1;
  });
  chain<<<kBlocks, 32>>>(cells, turn);
  OK(cudaDeviceSynchronize());
  stops = true;
  writer.join();
  REQUIRE(cells[0] == kBlocks / 2 && cells[1] == kBlocks * 32 * 2000 && beside == writes);
  OK(cudaFree(cells));
  OK(cudaFree(turn));
}
