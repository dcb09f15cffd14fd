// expect: uninitialized
// nvcc: -lcublas
// says: cublasSgemm reads C, since beta is 1
// The product is added to an output that nothing cleared.
#include <vector>

#include <cublas_v2.h>

int main() {
  const int n = 32;
  std::vector<float> host(n * n, 1);
  float *a, *c, one = 1;
  cudaMalloc(&a, n * n * sizeof(float));
  cudaMalloc(&c, n * n * sizeof(float));  // CAUSE
  cudaMemcpy(a, host.data(), n * n * sizeof(float), cudaMemcpyHostToDevice);
#ifdef FIXED
  const float beta = 0;
#else
  const float beta = 1;
#endif
  cublasHandle_t handle;
  cublasCreate(&handle);
  cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, n, n, n, &one, a, n, a, n, &beta, c, n);  // FAULT
  cudaMemcpy(host.data(), c, n * n * sizeof(float), cudaMemcpyDeviceToHost);
  cublasDestroy(handle), cudaFree(a), cudaFree(c);
  return host[0] != n;
}
