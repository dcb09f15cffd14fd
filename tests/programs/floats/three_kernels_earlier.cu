// expect: nan
// findings: 1
// says: 0 / 0
// A zero vector is normalised. Its NaN then crosses shared memory, a copy and two more kernels.
#include "../device_array.h"

__global__ void normalise(const double2* v, double* cosines) {
  __shared__ double staged[64];
  double length = sqrt(v[threadIdx.x].x * v[threadIdx.x].x + v[threadIdx.x].y * v[threadIdx.x].y);  // CAUSE
#ifdef FIXED
  length = fmax(length, 1e-12);
#endif
  staged[threadIdx.x] = v[threadIdx.x].x / length;  // FAULT
  __syncthreads();
  cosines[threadIdx.x] = __shfl_xor_sync(~0u, staged[63 - threadIdx.x], 1);
}

__global__ void damp(double* x) { x[threadIdx.x] = 0.5 * x[threadIdx.x] + 0.25; }

int main() {
  std::vector<double2> vectors(64, {3, 4});
  vectors[40] = {0, 0};
  DeviceArray<double2> v(vectors);
  DeviceArray<double> first(64, 0), second(64, 0);
  normalise<<<1, 64>>>(v, first);
  damp<<<1, 64>>>(first);
  cudaMemcpy(second, first, 64 * sizeof(double), cudaMemcpyDeviceToDevice);
  damp<<<1, 64>>>(second);
  return verdict(second.read()[22] >= 0);
}
