// expect: uninitialized
// findings: 1
// says: a result computed from it is stored here
// says: what comes of it reaches the host here
#include "../device_array.h"

__global__ void partial(float* workspace, int rows) {
  __shared__ float tile[32];
  if (threadIdx.x < rows) tile[threadIdx.x] = 1;
  __syncthreads();
  workspace[threadIdx.x] = tile[threadIdx.x] * 3;  // FAULT
}

__global__ void combine(const float* workspace, float* y) { y[threadIdx.x] = workspace[threadIdx.x] + 1; }

int main() {
  DeviceArray<float> workspace(32, 0), y(5, 0);
#ifdef FIXED
  partial<<<1, 32>>>(workspace, 5);
#else
  partial<<<1, 32>>>(workspace, 4);
#endif
  combine<<<1, 5>>>(workspace, y);
  return verdict(y.read()[4] == 4);
}
