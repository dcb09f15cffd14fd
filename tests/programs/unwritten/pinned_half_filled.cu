// expect: uninitialized
// ptxemu: --fill nan
// The host's -1 has the bytes of the fill, and counts as written all the same.
#include <cstring>

#include "../device_array.h"

__global__ void negate(const int* x, int* out) {
  out[blockIdx.x] = -x[blockIdx.x];  // FAULT
}

int main() {
  const int n = 4096;
  int* staging;
  cudaMallocHost(&staging, n * sizeof(int));  // CAUSE
  const bool is_filled = staging[n - 1] == -1;
#ifdef FIXED
  std::memset(staging, 0xff, n * sizeof(int));
#else
  std::memset(staging, 0xff, n);
#endif
  DeviceArray<int> x(n, 0), out(n, 0);
  cudaMemcpy(x, staging, n * sizeof(int), cudaMemcpyHostToDevice);
  negate<<<n, 1>>>(x, out);
  cudaFreeHost(staging);
  return verdict(is_filled && out.read().back() == 1);
}
