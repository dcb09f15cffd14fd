// expect: uninitialized
// says: cudaMemset wrote 0 of 4 bytes
#include "../device_array.h"

__global__ void count(int* total) {
  atomicAdd(total, 1);  // FAULT
}

int main() {
  int* total;
  cudaMalloc(&total, sizeof(int));
#ifdef FIXED
  cudaMemset(total, 0, sizeof(int));
#else
  cudaMemset(total, sizeof(int), 0);  // CAUSE
#endif
  count<<<1, 32>>>(total);
  cudaFree(total);
  return verdict(true);
}
