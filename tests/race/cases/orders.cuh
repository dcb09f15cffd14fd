// Results that depend on the order of threads, or that only seem to.
#pragma once

#include "../case.cuh"

// expect: none
// order: float-atomic
CASE(float_sum, 8, 64) {
  atomicAdd(&flags[1], 1);
  flags[2 + atomicAdd(flags, 1)] = 1;
  atomicAdd(reinterpret_cast<float*>(out), 1000.0f / (1 + data[blockIdx.x * 64 + threadIdx.x]));  // ORDER
}

// expect: none
// order: float-atomic
CASE(float_sum_in_one_warp, 1, 32) {
  const float term = (threadIdx.x % 2 == 0 ? 1e7f : -1e7f) / (1 + data[threadIdx.x] / 2) + 0.3f;
  atomicAdd(reinterpret_cast<float*>(out), term);  // ORDER
}

// expect: none
// order: atomic-result
CASE(append_to_list, 4, 1) {
  out[atomicAdd(flags, 1)] = blockIdx.x;  // ORDER
}

// expect: none
// order: last-writer
CASE(last_warp_wins, 1, 128) {
  if (threadIdx.x % 32 == 0) atomicExch(out, threadIdx.x);  // ORDER
}

// expect: none
// order: none
CASE(integer_sum, 8, 64) { atomicAdd(out, data[threadIdx.x]); }

// expect: race
// order: race
CASE(lost_update, 1, 128) {
  if (threadIdx.x % 32 != 0) return;
  if (fixed) atomicAdd(out, data[1]);
  if (!fixed) out[0] += data[1];  // ORDER // FAULT
}
