// Threads that wait for each other: in one warp, between warps, and between blocks.
#include "../device_array.h"
#include "../runtime/require.h"

__global__ void lock_in_a_warp(int* lock, volatile int* total) {
  while (atomicCAS(lock, 0, 1) != 0) {
  }
  __threadfence();
  *total = *total + 1;
  __threadfence();
  atomicExch(lock, 0);
}

// Each block waits for the one after it, so all must be resident at once.
__global__ void relay(volatile int* batons) {
  if (threadIdx.x == 0) {
    while (blockIdx.x + 1 < gridDim.x && batons[blockIdx.x + 1] == 0) {
    }
    batons[blockIdx.x] = blockIdx.x + 1 < gridDim.x ? batons[blockIdx.x + 1] + 1 : 1;
  }
  __syncthreads();
}

__global__ void meet_in_both_branches(int* out) {
  const int lane = threadIdx.x;
  int got;
  if (lane % 2) {
    got = 1000 + __shfl_xor_sync(~0u, 3 * lane, 1);
  } else {
    got = __shfl_xor_sync(~0u, lane * lane, 1) - 1000;
  }
  const unsigned half = lane < 16 ? 0xffff : 0xffff0000;
  for (int i = 0; i < lane / 16 + 1; ++i) got += __popc(__ballot_sync(half, lane % 4 == 0));
  out[lane] = got;
}

__global__ void produce_and_consume(int* out) {
  __shared__ int slot[32];
  int sum = 0;
  for (int round = 0; round < 5; ++round) {
    if (threadIdx.x < 32) {
      if (round != 0) asm volatile("bar.sync 2, 64;" ::: "memory");
      slot[threadIdx.x] = round * threadIdx.x;
      asm volatile("bar.arrive 1, 64;" ::: "memory");
    } else {
      asm volatile("bar.sync 1, 64;" ::: "memory");
      sum += slot[threadIdx.x - 32];
      if (round != 4) asm volatile("bar.arrive 2, 64;" ::: "memory");
    }
  }
  if (threadIdx.x >= 32) out[threadIdx.x - 32] = sum;
}

__global__ void some_exit_early(int* out) {
  if (threadIdx.x >= 40) return;
  const int thirds = __syncthreads_count(threadIdx.x % 3 == 0);
  if (threadIdx.x == 0) *out = thirds;
}

__global__ void rejoin(unsigned* masks) {
  for (unsigned i = 0; i < threadIdx.x; ++i) masks[threadIdx.x] += i % 2 ? i : masks[32];
  __syncwarp();
  masks[threadIdx.x] = __activemask();
}

int main() {
  DeviceArray<int> lock(1, 0), total(1, 0), batons(100, 0), out(32, 0);
  lock_in_a_warp<<<3, 50>>>(lock, total);
  REQUIRE(total.read()[0] == 150);
  relay<<<100, 64>>>(batons);
  REQUIRE(batons.read()[0] == 100);
  meet_in_both_branches<<<1, 32>>>(out);
  REQUIRE(out.read()[3] == 1000 + 4 + 4 && out.read()[20] == 63 - 1000 + 8);
  produce_and_consume<<<1, 64>>>(out);
  REQUIRE(out.read()[31] == 310);
  some_exit_early<<<1, 128>>>(out);
  REQUIRE(out.read()[0] == 14);
  DeviceArray<unsigned> masks(33, 0);
  rejoin<<<1, 32>>>(masks);
  REQUIRE(masks.read()[0] == ~0u && masks.read()[31] == ~0u);
}
