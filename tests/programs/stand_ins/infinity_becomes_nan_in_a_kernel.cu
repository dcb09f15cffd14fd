// expect: inf
// nvcc: -lcublas
// says: NaN is born: inf - inf
// says: comes from an infinity that was born here: cublasSscal makes x[0] infinite
// A library call overflows, unless FIXED, and a kernel subtracts the infinities.
#include <cublas_v2.h>

#include "on_device.h"

__global__ void difference(const float* x, float* out) { *out = x[0] - x[1]; }

int main() {
  OnDevice<float> x(2, 1e30F), out(1);
  const float factor = kFixed ? 2 : 1e30F;
  cublasHandle_t h;
  cublasCreate(&h);
  cublasSscal(h, 2, &factor, x, 1);  // FAULT
  difference<<<1, 1>>>(x, out);
  cublasDestroy(h);
  return kFixed && out.read()[0] != 0;
}
