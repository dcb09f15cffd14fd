// expect: uninitialized
// says: decides a branch
// Only a block that finds a negative value sets the flag.
#include "../device_array.h"

__global__ void report(const int* x, int* found) {
  __shared__ int any[2];
#ifdef FIXED
  if (threadIdx.x < 2) any[threadIdx.x] = 0;
  __syncthreads();
#endif
  if (x[threadIdx.x] < 0) any[threadIdx.x % 2] = 1;
  __syncthreads();
  if (any[threadIdx.x % 2]) atomicAdd(found, 1);  // FAULT
}

int main() {
  DeviceArray<int> x(64, 1), found(1, 0);
  report<<<1, 64>>>(x, found);
  return verdict(found.read()[0] == 0);
}
