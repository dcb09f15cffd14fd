// expect: uninitialized
// findings: 1
// says: used as an address
#include "../device_array.h"

__global__ void gather(const int* indices, const float* table, float* out) {
  int index = indices[threadIdx.x];  // FAULT
  out[threadIdx.x] = table[index];   // CAUSE
}

int main() {
  DeviceArray<float> table(8, 1.0f), out(32, 0.0f);
  int* indices;
  cudaMalloc(&indices, 32 * sizeof(int));
#ifdef FIXED
  cudaMemset(indices, 0, 32 * sizeof(int));
#endif
  gather<<<1, 32>>>(indices, table, out);
  cudaFree(indices);
  return verdict(true);
}
