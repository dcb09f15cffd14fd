// expect: nan
// nvcc: -lcublas
// findings: 1
// A kernel's NaN is not born again in the product that it spoils.
#include <cublas_v2.h>

#include "on_device.h"

__global__ void root(float* x) { x[threadIdx.x] = sqrtf(3.0F - threadIdx.x); }  // FAULT

int main() {
  OnDevice<float> a(16), c(16);
  const float one = 1, zero = 0;
  cublasHandle_t h;
  cublasCreate(&h);
  root<<<1, 16>>>(a);
  cublasSgemm(h, CUBLAS_OP_N, CUBLAS_OP_N, 4, 4, 4, &one, a, 4, a, 4, &zero, c, 4);
  c.read();
  cublasDestroy(h);
}
