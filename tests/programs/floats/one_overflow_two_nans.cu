// expect: nan
// findings: 1
// says: to element 100 (byte 200) of the buffer of argument 1
#include <cuda_fp16.h>

#include "../device_array.h"

__global__ void weights(const half* x, half* y) {
  const float score = __half2float(__hmul(x[threadIdx.x], x[threadIdx.x]));
  const float top = fmaxf(score, 1);
  const half2 once = __floats2half2_rn(__expf(score - top), 0);       // FAULT
  const half2 twice = __floats2half2_rn(__expf(2 * score - top), 0);  // CAUSE
  reinterpret_cast<half2*>(y)[threadIdx.x] = once;
  reinterpret_cast<half2*>(y)[64 + threadIdx.x] = twice;
}

int main() {
  std::vector<half> values(64, 0.0f);
  values[50] = 300.0f;
  DeviceArray<half> x(values), y(256, 0.0f);
  weights<<<1, 64>>>(x, y);
  return verdict(true);
}
