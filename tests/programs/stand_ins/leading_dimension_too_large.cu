// expect: out-of-bounds
// nvcc: -lcublas
// says: with lda = 40, A needs 2432 bytes and has 512
// A has 8 rows, and its leading dimension is another matrix's. With FIXED it is its own.
#include <cublas_v2.h>

#include "on_device.h"

int main() {
  OnDevice<float> a(8 * 16, 1), b(16 * 40, 1), c(8 * 40);
  const float one = 1, zero = 0;
  cublasHandle_t h;
  cublasCreate(&h);
  cublasSgemm(h, CUBLAS_OP_N, CUBLAS_OP_N, 8, 40, 16, &one, a, kFixed ? 8 : 40, b, 16, &zero, c, 8);  // FAULT
  cublasDestroy(h);
}
