// Between the lanes of one warp.
#pragma once

#include "../case.cuh"

// expect: race
// says: no __syncwarp() or barrier
CASE(volatile_warp_reduction, 1, 32) {
  __shared__ int tile[64];
  volatile int* sums = tile;
  const int t = threadIdx.x;
  tile[t] = data[t];
  tile[t + 32] = 0;
  __syncwarp();
  for (int step = 16; step > 0; step /= 2) {
    const int sum = sums[t] + sums[t + step];  // FAULT
    if (fixed) __syncwarp();
    sums[t] = sum;  // FAULT
    if (fixed) __syncwarp();
  }
  if (t == 0) out[0] = sums[0];
}

// expect: race
CASE(volatile_broadcast, 1, 64) {
  __shared__ volatile int bases[2];
  if (threadIdx.x % 32 == 0) bases[threadIdx.x / 32] = data[threadIdx.x + 1];  // CAUSE
  if (fixed) __syncwarp();
  out[threadIdx.x] = bases[threadIdx.x / 32];  // FAULT
}

// expect: race
// says: does not name both lanes
CASE(syncwarp_of_halves, 1, 32) {
  __shared__ int tile[32];
  const int t = threadIdx.x;
  tile[t] = data[t];  // CAUSE
  __syncwarp(fixed ? kFullMask : t < 16 ? 0xffff : 0xffff0000);
  out[t] = tile[31 - t];  // FAULT
}

// expect: none
CASE(news_passes_through_two_masks, 1, 32) {
  __shared__ int word;
  const int t = threadIdx.x;
  if (t == 0) word = data[5];
  if (t < 2) __syncwarp(0b011);
  if (t == 1 || t == 2) __syncwarp(0b110);
  if (t == 2) out[0] = word;
}

// expect: none
CASE(tiles_of_eight, 1, 64) {
  __shared__ int tile[64];
  const auto group = cg::tiled_partition<8>(cg::this_thread_block());
  for (int round = 0; round <= threadIdx.x / 8; ++round) {
    tile[threadIdx.x] = data[threadIdx.x] + round;
    group.sync();
    out[threadIdx.x] += tile[threadIdx.x ^ 7];
    group.sync();
  }
}

// expect: race
// says: a shuffle or a vote does not order memory
CASE(shuffle_is_no_barrier, 1, 32) {
  __shared__ int tile[32];
  tile[threadIdx.x] = data[threadIdx.x];  // CAUSE
  const int from = __shfl_xor_sync(kFullMask, threadIdx.x, 1);
  if (fixed) __syncwarp();
  out[threadIdx.x] = tile[from];  // FAULT
}

// expect: none
// The sum cannot be written before its terms have been read.
CASE(row_sum_in_place, 2, 64) {
  int* row = data + (blockIdx.x * 64 + threadIdx.x) / 32 * 32;
  int sum = row[threadIdx.x % 32];
  for (int step = 16; step > 0; step /= 2) sum += __shfl_xor_sync(kFullMask, sum, step);
  if (threadIdx.x % 32 == 0) row[7] = sum;
}

// expect: race
// says: the values differ
CASE(lanes_write_one_word, 1, 32) {
  if (!fixed || threadIdx.x == 0) out[0] = threadIdx.x;  // FAULT
}

// expect: none
// warns: a device keeps a volatile access
CASE(lanes_hand_over_by_volatile_flag, 1, 32) {
  __shared__ volatile int ready, word;
  if (threadIdx.x == 0) ready = 0;
  __syncwarp();
  if (threadIdx.x == 9) {
    word = data[3];
    ready = 1;
  } else {
    while (ready == 0) {
    }
    out[threadIdx.x] = word;
  }
}

// expect: none
CASE(neighbouring_bytes, 2, 64) {
  reinterpret_cast<char*>(out)[blockIdx.x * 64 + threadIdx.x] = threadIdx.x;
  reinterpret_cast<short*>(out + 64)[threadIdx.x * 2 + blockIdx.x] = threadIdx.x;
}

// expect: race
CASE(byte_inside_a_vector, 1, 32) {
  __shared__ int4 tile[32];
  tile[threadIdx.x] = reinterpret_cast<int4*>(data)[threadIdx.x];  // CAUSE
  if (fixed) __syncwarp();
  out[threadIdx.x] = reinterpret_cast<char*>(tile)[(threadIdx.x ^ 1) * 16 + 12];  // FAULT
}
