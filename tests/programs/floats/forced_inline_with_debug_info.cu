// expect: nan
// nvcc: -G
// With -G, the lines of an operator that the toolkit forces inline do not say where it was called.
#include <cuda_bf16.h>

#include "../device_array.h"

__global__ void ratio(__nv_bfloat16* x) {
  const __nv_bfloat16 total = x[1];
  x[0] = x[0] / total;  // FAULT
}

int main() {
  DeviceArray<__nv_bfloat16> x(2, __float2bfloat16(0));
  ratio<<<1, 1>>>(x);
  return verdict(true);
}
