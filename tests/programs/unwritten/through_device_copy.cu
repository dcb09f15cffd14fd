// expect: uninitialized
// findings: 1
// says: wrote 200 of 400 bytes
// A short upload reaches the kernel by way of a second buffer, and spoils a later kernel too.
#include "../device_array.h"

__global__ void twice(float* x) {
  x[threadIdx.x] = 2 / x[threadIdx.x];  // FAULT
}

__global__ void again(float* x) { x[threadIdx.x] = x[threadIdx.x] / x[threadIdx.x]; }

int main() {
  std::vector<float> host(100, 1.0f);
  float *staging, *work;
  cudaMalloc(&staging, 400);
  cudaMalloc(&work, 400);
#ifdef FIXED
  cudaMemcpy(staging, host.data(), 400, cudaMemcpyHostToDevice);
#else
  cudaMemcpy(staging, host.data(), 200, cudaMemcpyHostToDevice);  // CAUSE
#endif
  cudaMemcpy(work, staging, 400, cudaMemcpyDeviceToDevice);
  cudaFree(staging);
  twice<<<1, 100>>>(work);
  again<<<1, 100>>>(work);
  cudaMemcpy(host.data(), work, 400, cudaMemcpyDeviceToHost);
  cudaFree(work);
  return verdict(host[99] == 1);
}
