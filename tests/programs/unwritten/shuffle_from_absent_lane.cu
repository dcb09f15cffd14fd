// expect: uninitialized
// says: does not take part
// A block of 20 threads sums over 32 lanes.
#include "../device_array.h"

__global__ void sum(int* out) {
  int value = 1;
  for (int step = 16; step > 0; step /= 2) {
    int other = __shfl_down_sync(~0u, value, step);  // FAULT
#ifdef FIXED
    if (threadIdx.x + step >= blockDim.x) other = 0;
#endif
    value += other;
  }
  if (threadIdx.x == 0) *out = value;
}

int main() {
  DeviceArray<int> out(1, 0);
  sum<<<1, 20>>>(out);
  return verdict(out.read()[0] == 20);
}
