// expect: api-error
// nvcc: -lcublas
// says: cublasSgemm writes C, which overlaps its input A
// With FIXED, A and C are the upper and lower halves of one matrix. They interleave, and share nothing.
#include <cublas_v2.h>

#include "on_device.h"

int main() {
  OnDevice<float> a(16 * 8, 1), b(8 * 8, 1);
  const float one = 1, zero = 0;
  cublasHandle_t h;
  cublasCreate(&h);
  float* c = a + (kFixed ? 8 : 0);
  cublasSgemm(h, CUBLAS_OP_N, CUBLAS_OP_N, 8, 8, 8, &one, a, 16, b, 8, &zero, c, 16);  // FAULT
  cublasDestroy(h);
}
