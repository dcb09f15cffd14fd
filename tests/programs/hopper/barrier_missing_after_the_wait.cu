// expect: race
// says: but no barrier follows that
#include <cuda_pipeline.h>

#include "../device_array.h"

__global__ void reverse(const float* x, float* y) {
  __shared__ float tile[64];
  __pipeline_memcpy_async(tile + threadIdx.x, x + threadIdx.x, 4);
  __pipeline_commit();
  __pipeline_wait_prior(0);  // CAUSE
#ifdef FIXED
  __syncthreads();
#endif
  y[threadIdx.x] = tile[63 - threadIdx.x] * 2;  // FAULT
}

int main() {
  DeviceArray<float> x(64, 1), y(64, 0);
  reverse<<<1, 64>>>(x, y);
  return verdict(true);
}
