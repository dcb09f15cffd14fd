// expect: inf
// The overflow happens in memory, inside the atomic.
#include "../device_array.h"

__global__ void total(float* sum, float term) {
  atomicAdd(sum, term);  // FAULT
}

int main() {
  DeviceArray<float> sum(1, 0.0f);
#ifdef FIXED
  total<<<2, 64>>>(sum, 1e30f);
#else
  total<<<2, 64>>>(sum, 1e37f);
#endif
  return verdict(sum.read()[0] < 3e38f);
}
