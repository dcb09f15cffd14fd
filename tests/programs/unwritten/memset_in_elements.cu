// expect: uninitialized
// says: cudaMemset wrote 256 of 1024 bytes
// The counts are cleared by elements and not by bytes, and then updated atomically.
#include "../device_array.h"

__global__ void count(int* bins) {
  atomicAdd(&bins[threadIdx.x], 1);  // FAULT
}

int main() {
  const int n = 256;
  int* bins;
  cudaMalloc(&bins, n * sizeof(int));
#ifdef FIXED
  cudaMemset(bins, 0, n * sizeof(int));
#else
  cudaMemset(bins, 0, n);  // CAUSE
#endif
  count<<<4, n>>>(bins);
  cudaFree(bins);
  return verdict(true);
}
