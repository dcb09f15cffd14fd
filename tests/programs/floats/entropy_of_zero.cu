// expect: nan
// says: 0 * inf
// A probability of zero has a logarithm of -inf, which the math library returns as a constant.
#include "../device_array.h"

__global__ void entropy(float* p) {
  float probability = p[threadIdx.x];
#ifdef FIXED
  if (probability == 0) return;
#endif
  float surprise = logf(probability);        // CAUSE
  p[threadIdx.x] = -probability * surprise;  // FAULT
}

int main() {
  DeviceArray<float> p({0.5f, 0.5f, 0.0f});
  entropy<<<1, 3>>>(p);
  return verdict(p.read()[2] == 0);
}
