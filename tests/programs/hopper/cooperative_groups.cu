// What the toolkit's own headers make of grid-wide sync, tiles of several warps, and barriers in memory.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>

#include <cuda/barrier>

#include "../device_array.h"

namespace cg = cooperative_groups;

constexpr int kBlocks = 40;
constexpr int kThreads = 128;
constexpr int kRounds = 3;

// In each round, every block adds up its neighbour's values.
__global__ void pass_round(int* values) {
#pragma nv_diag_suppress static_var_with_dynamic_init
  __shared__ cuda::barrier<cuda::thread_scope_block> arrived;
  __shared__ alignas(16) int theirs[kThreads];
  const cg::grid_group grid = cg::this_grid();
  const cg::thread_block block = cg::this_thread_block();
  const auto half = cg::tiled_partition<kThreads / 2>(block);
  if (threadIdx.x == 0) init(&arrived, kThreads);
  block.sync();
  for (int round = 0; round < kRounds; ++round) {
    cuda::memcpy_async(block, theirs, values + (blockIdx.x + 1) % kBlocks * kThreads,
                       cuda::aligned_size_t<4>(sizeof theirs), arrived);
    arrived.arrive_and_wait();
    const int sum = cg::reduce(half, theirs[kThreads - 1 - threadIdx.x], cg::plus<int>());
    grid.sync();
    values[grid.thread_rank()] = sum;
    grid.sync();
  }
}

int main() {
  std::vector<int> start(kBlocks * kThreads);
  for (size_t i = 0; i < start.size(); ++i) start[i] = i / kThreads;
  const DeviceArray<int> values(start);
  int* pointer = values;
  void* arguments[] = {&pointer};
  cudaLaunchCooperativeKernel(pass_round, kBlocks, kThreads, arguments);
  const std::vector<int> result = values.read();
  bool right = true;
  for (size_t i = 0; i < result.size(); ++i)
    right &= result[i] == (start[i] + kRounds) % kBlocks * 64 * 64 * 64;
  return verdict(right);
}
