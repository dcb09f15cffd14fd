// expect: nan
// nvcc: -G
// With -G nothing is inlined: the NaN comes back through two returns.
#include "../device_array.h"

__device__ float angle_between(float dot) {
#ifdef FIXED
  dot = fminf(dot, 1.0f);
#endif
  return acosf(dot);  // FAULT
}

__global__ void angles(float* x) {
  x[threadIdx.x] = angle_between(x[threadIdx.x]);  // CAUSE
}

int main() {
  DeviceArray<float> x({0.5f, 1.0000001f});
  angles<<<1, 2>>>(x);
  return verdict(x.read()[1] == 0);
}
