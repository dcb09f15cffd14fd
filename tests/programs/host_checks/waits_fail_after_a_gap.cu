// A kernel that ptxemu cannot run leaves its result unwritten, so no later wait may succeed.
// nvcc: -arch=compute_90 -code=sm_90
// expect: unsupported
#include <cstdio>

__global__ void fill(int* out) { *out = 7; }

int main() {
  int *out, result = 0;
  cudaMalloc(&out, sizeof(int));
  cudaMemset(out, 0, sizeof(int));
  cudaFuncAttributes attributes;
  cudaFuncGetAttributes(&attributes, fill);  // FAULT
  cudaGetLastError();
  std::puts(cudaGetErrorName(cudaMemcpy(&result, out, sizeof result, cudaMemcpyDeviceToHost)));
  std::puts(cudaGetErrorName(cudaStreamSynchronize(nullptr)));
  std::puts(cudaGetErrorName(cudaDeviceSynchronize()));
}
