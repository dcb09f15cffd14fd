// clang-format off
// Each refusal is one warning, through either API, even if the program looks.
// nvcc: -lcuda
// expect: api-error
// findings: 9
// says: cudaFree failed with cudaErrorInvalidValue: the pointer is at offset 4 of a device allocation of 256 bytes
// says: cudaFree failed with cudaErrorInvalidValue: the pointer is to a pinned allocation of 64 bytes, which this call cannot free
// says: cudaFreeHost failed with cudaErrorInvalidValue: the pointer is to ordinary host memory
// says: cudaMemset failed with cudaErrorInvalidValue: its destination must be on the device
// says: cudaMemcpy2D failed with cudaErrorInvalidPitchValue: rows of 16 bytes cannot have a pitch of 4
// says: cudaMemcpy failed with cudaErrorInvalidMemcpyDirection
// says: cudaHostUnregister failed with cudaErrorHostMemoryNotRegistered
// says: cuMemcpy2D failed with CUDA_ERROR_INVALID_VALUE
// says: cuMemsetD32 failed with CUDA_ERROR_INVALID_VALUE
// clang-format on
#include <cuda.h>

int main() {
  char *device, *pinned, *stale, host[64] = {};
  cudaMalloc(&stale, 4);
  cudaDeviceReset();
  cudaFree(stale);  // harmless
  cudaMalloc(&device, 256);
  cudaMallocHost(&pinned, 64);
  if (cudaFree(device + 4) == cudaSuccess) return 1;  // FAULT
  cudaFree(pinned);
  cudaFreeHost(host);
  cudaMemset(host, 0, sizeof host);
  cudaMemcpy2D(device, 4, host, 16, 16, 2, cudaMemcpyDefault);
  cudaMemcpy(device, host, 4, cudaMemcpyKind(9));
  cudaHostUnregister(host);
  const CUDA_MEMCPY2D blank{};
  cuMemcpy2D(&blank);
  cuMemsetD32(CUdeviceptr(device + 1), 0, 1);
  cudaFree(device);
  cudaFreeHost(pinned);
}
