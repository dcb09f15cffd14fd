// expect: inf
// nvcc: -ftz=true
// says: .ftz flushed
// A product of two small numbers is flushed to zero, and then divided by.
#include "../device_array.h"

__global__ void ratio(float* x) {
#ifdef FIXED
  x[0] = x[0] / x[1] / x[2];
#else
  float area = x[1] * x[2];  // CAUSE
  x[0] = x[0] / area;        // FAULT
#endif
}

int main() {
  DeviceArray<float> x({1e-30f, 1e-20f, 1e-20f});
  ratio<<<1, 1>>>(x);
  return verdict(x.read()[0] < 1e11f);
}
