// expect: host-pointer
// nvcc: -lcublas
// says: cublasSscal uses alpha on the host
// alpha is on the device, and only FIXED says so.
#include <cublas_v2.h>

#include "on_device.h"

int main() {
  OnDevice<float> x(16, 1), alpha(1, 2);
  cublasHandle_t h;
  cublasCreate(&h);
  if (kFixed) cublasSetPointerMode(h, CUBLAS_POINTER_MODE_DEVICE);
  cublasSscal(h, 16, alpha, x, 1);  // FAULT
  cublasDestroy(h);
  return kFixed && x.read()[15] != 2;
}
