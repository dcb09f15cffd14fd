// expect: inf
// says: overflows f16
// Only the upper half of a pair overflows.
#include <cuda_fp16.h>

#include "../device_array.h"

__global__ void square(__half2* x) {
#ifdef FIXED
  x[0] = __hmin2(x[0], __float2half2_rn(255.0f));
#endif
  x[0] = __hmul2(x[0], x[0]);  // FAULT
}

int main() {
  DeviceArray<__half2> x(1, __floats2half2_rn(2.0f, 300.0f));
  square<<<1, 1>>>(x);
  return verdict(__high2float(x.read()[0]) < 1e5f);
}
