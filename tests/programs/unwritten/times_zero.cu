// expect: uninitialized
// says: the program never uses the result
// beta is zero, but zero times garbage is not zero if the garbage is a NaN.
#include "../device_array.h"

__global__ void axpby(const float* x, float* y, float beta) {
#ifdef FIXED
  y[threadIdx.x] = beta == 0 ? x[threadIdx.x] : x[threadIdx.x] + beta * y[threadIdx.x];
#else
  y[threadIdx.x] = x[threadIdx.x] + beta * y[threadIdx.x];  // FAULT
#endif
}

int main() {
  DeviceArray<float> x(32, 1.0f);
  float* y;
  cudaMalloc(&y, 32 * sizeof(float));  // CAUSE
  axpby<<<1, 32>>>(x, y, 0.0f);
  cudaFree(y);
  return verdict(true);
}
