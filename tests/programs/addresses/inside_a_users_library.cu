// expect: out-of-bounds
// ptxemu: --library-path addresses/vector*
#include "../device_array.h"
#include "vectors.h"

__global__ void next(const float* x, float* out) {
  out[threadIdx.x] = element_of(x, threadIdx.x + 1);  // FAULT
}

int main() {
  DeviceArray<float> x(4, 1), out(4, 0);
  next<<<1, 4>>>(x, out);
  return verdict(true);
}
