// A kernel of the user's between two products by cuBLAS, which has no PTX that ptxemu could run.
#include <cublas_v2.h>

#include <cstdio>
#include <vector>

constexpr int kSize = 32, kCount = kSize * kSize;

__constant__ float bias[kSize];
__device__ float gain = 1;

// The matrix is reached only through a pointer in memory.
__global__ void activate(float* const* matrix) {
  float& x = (*matrix)[blockIdx.x * kSize + threadIdx.x];
  x = gain * tanhf(x * 0.05f + bias[threadIdx.x]) / (1 + __expf(-x));
}

int main() {
  std::vector<float> host(kCount);
  for (int i = 0; i < kCount; ++i) host[i] = i * 37 % 101 / 50.0f - 1;
  float *a, *b, *c, **where;
  for (float** matrix : {&a, &b, &c}) cudaMalloc(matrix, kCount * sizeof(float));
  cudaMalloc(&where, sizeof b);
  cudaMemcpy(a, host.data(), kCount * sizeof(float), cudaMemcpyHostToDevice);
  cudaMemcpy(where, &b, sizeof b, cudaMemcpyHostToDevice);
  cudaMemcpyToSymbol(bias, host.data(), sizeof bias);
  cudaMemcpyToSymbol(gain, &host[7], sizeof gain);

  cublasHandle_t blas;
  if (cublasCreate(&blas) != CUBLAS_STATUS_SUCCESS) return 1;
  const float one = 1, zero = 0;
  cublasSgemm(blas, CUBLAS_OP_N, CUBLAS_OP_T, kSize, kSize, kSize, &one, a, kSize, a, kSize, &zero, b, kSize);
  activate<<<kSize, kSize>>>(where);
  cublasSgemm(blas, CUBLAS_OP_N, CUBLAS_OP_N, kSize, kSize, kSize, &one, b, kSize, a, kSize, &zero, c, kSize);
  if (cudaMemcpy(host.data(), c, kCount * sizeof(float), cudaMemcpyDeviceToHost) != cudaSuccess) return 1;
  std::printf("%a\n", host[0]);
}
