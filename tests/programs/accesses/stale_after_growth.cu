// expect: use-after-free
// The buffer is reallocated, and a struct on its way to the kernel still has the old pointer.
#include "../device_array.h"

struct View {
  int size;
  int* data;
};

__global__ void fill(View view) {
  view.data[threadIdx.x] = view.size;  // FAULT
}

int main() {
  int* data;
  cudaMallocManaged(&data, 32 * sizeof(int));
  View view{32, data};
  cudaFree(data);  // CAUSE
  cudaMallocManaged(&data, 64 * sizeof(int));
#ifdef FIXED
  view.data = data;
#endif
  fill<<<1, 32>>>(view);
  cudaDeviceSynchronize();
  cudaFree(data);
  return verdict(true);
}
