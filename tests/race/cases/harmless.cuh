// Races that cannot change a result, and their harmful twins.
#pragma once

#include "../case.cuh"

// expect: none
// warns: the thread drops the value
// optimised only
CASE(clamped_load_is_dropped, 1, 64) {
  const int n = 20 + flags[0];
  const int value = __ldcg(out + min(threadIdx.x, n - 1));
  if (threadIdx.x < n) out[threadIdx.x] = value + 1;
}

// expect: race
// optimised only
CASE(clamped_load_is_used, 1, 64) {
  const int n = 20 + flags[0];
  const int value = __ldcg(out + min(threadIdx.x, n - 1));  // CAUSE
  if (fixed) __syncthreads();
  if (threadIdx.x < n) out[threadIdx.x] = value + 1;  // FAULT
  if (threadIdx.x < 2 * n) data[threadIdx.x] = value;
}

// expect: read-only
// says: a read-only load of element
CASE(read_only_load_after_a_store, 1, 64) {
  out[threadIdx.x] = threadIdx.x;  // CAUSE
  __syncthreads();
  data[threadIdx.x] = fixed ? out[63 - threadIdx.x] : __ldg(out + 63 - threadIdx.x);  // FAULT
}

// expect: none
// warns: the load comes before the store
CASE(read_only_load_in_place, 2, 64) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  data[i] = 2 * __ldg(data + i);
}

// expect: none
CASE(read_only_loads_between_the_stores, 2, 64) {
  const int i = 2 * (blockIdx.x * blockDim.x + threadIdx.x);
  data[i + 1] = __ldg(data + i) + __ldg(data + i + 2);
}

// expect: race
// findings: 1
CASE(one_store_and_many_readers, 1, 32) {
  __shared__ volatile int table[4];
  for (int k = 0; k < 4 && threadIdx.x == 0; ++k) table[k] = data[k];  // CAUSE
  if (fixed) __syncwarp();
  int sum = table[0];   // FAULT
  sum += 2 * table[1];  // FAULT
  sum += 3 * table[2];  // FAULT
  out[threadIdx.x] = sum;
}
