// expect: out-of-bounds
// says: third launch parameter
#include "../device_array.h"

__global__ void reverse(int* x) {
  extern __shared__ int tile[];
  tile[threadIdx.x] = x[threadIdx.x];  // FAULT
  __syncthreads();
  x[threadIdx.x] = tile[blockDim.x - 1 - threadIdx.x];
}

int main() {
  DeviceArray<int> x(64, 1);
#ifdef FIXED
  reverse<<<1, 64, 64 * sizeof(int)>>>(x);
#else
  reverse<<<1, 64, 64>>>(x);  // CAUSE
#endif
  return verdict(true);
}
