// expect: inf
// says: 70000 overflows f16
#include <cuda_fp16.h>

#include "../device_array.h"

__global__ void to_half(const float* in, __half* out) {
  float value = in[threadIdx.x];
#ifdef FIXED
  value = fminf(value, 65504.0f);
#endif
  out[threadIdx.x] = __float2half(value);  // FAULT
}

int main() {
  DeviceArray<float> in({1.0f, 70000.0f});
  DeviceArray<__half> out(2, __float2half(0));
  to_half<<<1, 2>>>(in, out);
  return verdict(__half2float(out.read()[1]) < 1e5f);
}
