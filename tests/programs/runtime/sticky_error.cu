// ptxemu: --check none
// After a kernel faults, which calls return its error.
#include "show.h"

__global__ void store(int* to) { *to = 1; }

int main() {
  int *d, value;
  size_t size;
  cudaStream_t stream;
  cudaEvent_t event;
  cudaDeviceProp properties;
  cudaPointerAttributes attributes;
  cudaFuncAttributes function;
  cudaMalloc(&d, 4);
  cudaStreamCreate(&stream);
  cudaEventCreate(&event);
  store<<<1, 1>>>(nullptr);
  SHOW(cudaPeekAtLastError());
  SHOW(cudaDeviceSynchronize());
  SHOW(cudaGetLastError());
  SHOW_LAUNCH(store<<<1, 1>>>(d));
  SHOW(cudaMemcpy(&value, d, 4, cudaMemcpyDeviceToHost));
  SHOW(cudaMemset(d, 0, 4));
  SHOW(cudaFree(d));
  SHOW(cudaMalloc(&d, 4));
  SHOW(cudaMemGetInfo(&size, &size));
  SHOW(cudaStreamQuery(stream));
  SHOW(cudaEventRecord(event));
  SHOW(cudaEventDestroy(event));
  SHOW(cudaStreamDestroy(stream));
  SHOW(cudaStreamCreate(&stream));
  SHOW(cudaGetDevice(&value));
  SHOW(cudaSetDevice(0));
  SHOW(cudaGetDeviceCount(&value));
  SHOW(cudaGetDeviceProperties(&properties, 0));
  SHOW(cudaDeviceGetAttribute(&value, cudaDevAttrWarpSize, 0));
  SHOW(cudaPointerGetAttributes(&attributes, &value));
  SHOW(cudaFuncGetAttributes(&function, store));
  SHOW(cudaDeviceReset());
}
