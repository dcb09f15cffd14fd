// expect: out-of-bounds
// findings: 1
// says: element 1000 (byte 4000) of the buffer of argument 0 (4000 bytes)
#include "../device_array.h"

__global__ void clear(float* x, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
#ifdef FIXED
  if (i >= n) return;
#endif
  x[i] = 0;  // FAULT
}

int main() {
  float* x;
  cudaMalloc(&x, 1000 * sizeof(float));  // CAUSE
  clear<<<4, 256>>>(x, 1000);
  cudaFree(x);
  return verdict(true);
}
