// Between the warps of one block.
#pragma once

#include "../case.cuh"

// expect: race
// says: no barrier between lines
// says: the shared array 'tile'
// The reads are of unwritten memory too, which is only a consequence.
CASE(missing_barrier, 1, 128) {
  __shared__ int tile[128];
  tile[threadIdx.x] = data[threadIdx.x];  // CAUSE
  if (fixed) __syncthreads();
  out[threadIdx.x] = 3 * tile[127 - threadIdx.x];  // FAULT
}

// expect: race
// In the usual order warp 0 writes first, so the result is right.
CASE(lucky_broadcast, 1, 96) {
  __shared__ int scale;
  if (threadIdx.x == 0) scale = data[7];  // CAUSE
  fixed ? __syncthreads() : __syncwarp();
  out[threadIdx.x] = scale;  // FAULT
}

// expect: race
CASE(race_makes_a_nan, 1, 64) {
  __shared__ float total;
  if (threadIdx.x == 0) total = data[0];
  __syncthreads();
  if (threadIdx.x == 63) total = data[4];  // CAUSE
  fixed ? __syncthreads() : __syncwarp();
  reinterpret_cast<float*>(out)[threadIdx.x] = data[0] / total;  // FAULT
}

// expect: race
// says: atomically updates
// optimised only
CASE(histogram_read_early, 1, 128) {
  __shared__ int bins[32];
  if (threadIdx.x < 32) bins[threadIdx.x] = 0;
  __syncthreads();
  atomicAdd(&bins[data[threadIdx.x] % 32], 1);  // CAUSE
  fixed ? __syncthreads() : __syncwarp();
  if (threadIdx.x >= 96) out[threadIdx.x] = bins[threadIdx.x - 96];  // FAULT
}

// expect: race
CASE(fence_is_no_barrier, 1, 64) {
  out[threadIdx.x] = data[threadIdx.x];  // CAUSE
  fixed ? __syncthreads() : __threadfence();
  flags[threadIdx.x] = out[threadIdx.x ^ 32];  // FAULT
}

// expect: none
CASE(all_write_the_same, 4, 128) {
  __shared__ int width;
  width = data[9];
  if (data[threadIdx.x] % 3 == 0) flags[0] = 1;
  flags[1 + threadIdx.x % 5] = 7;
  __syncwarp();
  out[blockIdx.x * 128 + threadIdx.x] = width + flags[1];
}

// expect: race
// Those that did not write cannot know whether anyone has.
CASE(same_value_read_early, 1, 128) {
  __shared__ int changed;
  if (threadIdx.x == 0) changed = 0;
  __syncthreads();
  if (data[threadIdx.x] < 8) changed = 1;  // CAUSE
  fixed ? __syncthreads() : __syncwarp();
  out[threadIdx.x] = changed;  // FAULT
}

// expect: none
CASE(warps_that_exit, 1, 128) {
  __shared__ int tile[128];
  tile[threadIdx.x] = data[threadIdx.x];
  if (threadIdx.x >= 50) return;
  __syncthreads();
  out[threadIdx.x] = tile[127 - threadIdx.x];
}

// expect: race
// The producer refills the buffer without waiting for the consumer.
CASE(named_barriers, 1, 96) {
  __shared__ int buffer[32];
  const int lane = threadIdx.x % 32;
  for (int round = 0; round < 3 && threadIdx.x < 64; ++round) {
    if (threadIdx.x < 32) {
      if (fixed && round != 0) asm volatile("bar.sync 2, 64;" ::: "memory");
      buffer[lane] = data[lane] + round;  // CAUSE
      asm volatile("bar.sync 1, 64;" ::: "memory");
    } else {
      asm volatile("bar.sync 1, 64;" ::: "memory");
      out[lane] += buffer[31 - lane];  // FAULT
      if (fixed && round != 2) asm volatile("bar.arrive 2, 64;" ::: "memory");
    }
  }
}

// expect: race
CASE(outside_the_named_barrier, 1, 96) {
  __shared__ int word;
  if (threadIdx.x == 0) word = data[1];  // CAUSE
  if (fixed || threadIdx.x < 64) asm volatile("bar.sync 1, %0;" ::"n"(fixed ? 96 : 64) : "memory");
  out[threadIdx.x] = word;  // FAULT
}

// expect: race
// One reader among many has not been waited for.
CASE(first_reader_forgotten, 1, 128) {
  __shared__ int word;
  if (threadIdx.x == 0) word = data[1];
  __syncthreads();
  out[threadIdx.x] = word;  // CAUSE
  if (fixed || threadIdx.x >= 32) asm volatile("bar.sync 1, %0;" ::"n"(fixed ? 128 : 96) : "memory");
  if (threadIdx.x == 127) word = data[2];  // FAULT
}

// expect: none
// optimised only
CASE(tiles_of_two_warps, 2, 128) {
  const auto pair = cg::tiled_partition<64>(cg::this_thread_block());
  for (int round = 0; round < 3; ++round)
    out[blockIdx.x * 128 + threadIdx.x] += pair.all(data[threadIdx.x] > round);
}
