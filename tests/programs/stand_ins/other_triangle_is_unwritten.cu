// expect: uninitialized
// nvcc: -lcublas -lcusolver
// says: cusolverDnDpotrf reads A
// Only the lower triangle of A is computed. FIXED asks for that one.
#include <cusolverDn.h>

#include "on_device.h"

int main() {
  OnDevice<double> x({2, 0, 0, 1, 2, 0, 1, 1, 2}), a(9), work(4096);
  OnDevice<int> info(1);
  const double one = 1, zero = 0;
  cublasHandle_t blas;
  cusolverDnHandle_t solver;
  cublasCreate(&blas);
  cusolverDnCreate(&solver);
  cublasDsyrk(blas, CUBLAS_FILL_MODE_LOWER, CUBLAS_OP_N, 3, 3, &one, x, 3, &zero, a, 3);
  const cublasFillMode_t half = kFixed ? CUBLAS_FILL_MODE_LOWER : CUBLAS_FILL_MODE_UPPER;
  cusolverDnDpotrf(solver, half, 3, a, 3, work, 4096, info);  // FAULT
  cusolverDnDestroy(solver);
  cublasDestroy(blas);
  return info.read()[0];
}
