// expect: uninitialized
// says: 928 of the 4000 bytes
// n / 256 blocks leave the tail of the output unwritten.
#include "../device_array.h"

__global__ void iota(int* out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = i;
}

int main() {
  const int n = 1000;
  std::vector<int> host(n);
  int* out;
  cudaMalloc(&out, n * sizeof(int));  // CAUSE
#ifdef FIXED
  iota<<<(n + 255) / 256, 256>>>(out, n);
#else
  iota<<<n / 256, 256>>>(out, n);
#endif
  cudaMemcpy(host.data(), out, n * sizeof(int), cudaMemcpyDeviceToHost);  // FAULT
  cudaFree(out);
  return verdict(host[n - 1] == n - 1);
}
