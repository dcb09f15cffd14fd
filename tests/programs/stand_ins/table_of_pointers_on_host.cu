// expect: host-pointer
// nvcc: -lcublas
// says: the pointer to A[0]
// A batch's table of pointers must be on the device, as it is with FIXED.
#include <cublas_v2.h>

#include "on_device.h"

int main() {
  OnDevice<float> a(16, 1), c(16);
  const std::vector<float*> host{a, c};
  const OnDevice<float*> device(host);
  float* const* table = kFixed ? device.data : host.data();
  const float one = 1, zero = 0;
  const cublasOperation_t n = CUBLAS_OP_N;
  cublasHandle_t h;
  cublasCreate(&h);
  cublasSgemmBatched(h, n, n, 4, 4, 4, &one, table, 4, table, 4, &zero, table + 1, 4, 1);  // FAULT
  cudaDeviceSynchronize();
  cublasDestroy(h);
}
