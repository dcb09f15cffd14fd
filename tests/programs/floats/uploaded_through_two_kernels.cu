// expect: nan
// findings: 1
// says: warning: a NaN from the host is loaded here
#include <cmath>

#include "../device_array.h"

__global__ void reverse_and_scale(const int* labels, float* x) {
  __shared__ float tile[64];
  tile[threadIdx.x] = x[threadIdx.x];  // FAULT
  __syncthreads();
  x[threadIdx.x] = tile[63 - threadIdx.x] * labels[threadIdx.x];
}

__global__ void total(const float* x, float* sum) { atomicAdd(sum, x[threadIdx.x]); }

int main() {
  float host[64] = {}, *x;
#ifndef FIXED
  host[9] = NAN;
#endif
  cudaMalloc(&x, sizeof host);
  cudaMemcpy(x, host, sizeof host, cudaMemcpyHostToDevice);  // CAUSE
  DeviceArray<int> labels(64, -1);
  DeviceArray<float> sum(1, 0);
  reverse_and_scale<<<1, 64>>>(labels, x);
  total<<<1, 64>>>(x, sum);
  cudaFree(x);
  return verdict(sum.read()[0] == 0);
}
