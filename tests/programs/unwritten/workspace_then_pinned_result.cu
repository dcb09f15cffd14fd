// One launch stores garbage to a workspace, and then to where the host reads it, as Kokkos's reductions do.
// expect: uninitialized
// findings: 1
// says: error: read of element 0
#include "../device_array.h"

__global__ void scale(const float* in, float* out) { *out = 2 * *in; }  // FAULT

__global__ void finish(const float* in, float* workspace, float* result) {
  const float sum = *in + 1;
  *workspace = sum;
  *result = sum;  // CAUSE
}

int main() {
  float *in, *result;
  cudaMalloc(&in, sizeof(float));
  cudaMallocHost(&result, sizeof(float));
#ifdef FIXED
  cudaMemset(in, 0, sizeof(float));
#endif
  DeviceArray<float> scaled(1, 0), workspace(1, 0);
  scale<<<1, 1>>>(in, scaled);
  finish<<<1, 1>>>(scaled, workspace, result);
  cudaDeviceSynchronize();
  cudaFree(in);
  cudaFreeHost(result);
  return verdict(true);
}
