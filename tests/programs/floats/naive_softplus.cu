// expect: inf
// The last multiplication of expf is fused into the next line, and logf keeps the infinity.
#include "../device_array.h"

__global__ void softplus(float* x) {
  float v = x[0];
  float e = expf(v);  // FAULT
#ifdef FIXED
  x[0] = v > 20 ? v : logf(1 + e);
#else
  x[0] = logf(1 + e);
#endif
}

int main() {
  DeviceArray<float> x(1, 100.0f);
  softplus<<<1, 1>>>(x);
  return verdict(x.read()[0] == 100);
}
