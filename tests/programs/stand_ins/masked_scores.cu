// A mask of -inf that is added to a product is no overflow. Nor are NaNs that a beta of 0 discards read.
// nvcc: -lcublas
#include <cublas_v2.h>

#include "on_device.h"

int main() {
  OnDevice<float> a(16, 1), scores(16, -INFINITY), stale(16, NAN);
  const float one = 1, zero = 0;
  cublasHandle_t h;
  cublasCreate(&h);
  cublasSgemm(h, CUBLAS_OP_N, CUBLAS_OP_N, 4, 4, 4, &one, a, 4, a, 4, &one, scores, 4);
  cublasSgemm(h, CUBLAS_OP_N, CUBLAS_OP_N, 4, 4, 4, &one, a, 4, a, 4, &zero, stale, 4);
  cublasDestroy(h);
  return scores.read()[5] != -INFINITY || stale.read()[5] != 4;
}
