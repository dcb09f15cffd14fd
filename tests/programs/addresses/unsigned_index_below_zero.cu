// expect: out-of-bounds
// says: wraps to 4294967295
#include "../device_array.h"

__device__ __noinline__ float at(const float* row, size_t index) {
  return row[index];  // FAULT
}

__global__ void differences(const float* x, float* out) {
#ifdef FIXED
  if (threadIdx.x == 0) return;
#endif
  const unsigned before = threadIdx.x - 1;  // CAUSE
  out[threadIdx.x] = x[threadIdx.x] - at(x, before);
}

int main() {
  DeviceArray<float> x(32, 1), out(32, 0);
  differences<<<1, 32>>>(x, out);
  return verdict(true);
}
