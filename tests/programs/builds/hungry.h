#pragma once

__managed__ int threads_run;

// It needs somewhat more registers than it keeps words.
template <int kWords>
__global__ void hungry(int rounds) {
  __shared__ volatile int word;
  atomicAdd(&threads_run, 1);
  if (rounds == 0) return;
  int kept[kWords];
#pragma unroll
  for (int i = 0; i < kWords; ++i) kept[i] = word;
#pragma unroll
  for (int i = kWords; i-- > 0;) word = kept[i];
}

inline int take_threads_run() {
  cudaDeviceSynchronize();
  const int count = threads_run;
  threads_run = 0;
  return count;
}
