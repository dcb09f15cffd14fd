// expect: api-error
// nvcc: -O3
// A later failure replaces the launch's error before the program asks.
__global__ void tiles() {}

int main() {
  tiles<<<1, 32, 64 << 10>>>();  // FAULT
#ifdef FIXED
  if (cudaGetLastError() != cudaErrorInvalidValue) return 1;
#endif
  cudaSetDevice(3);
  return cudaGetLastError() != cudaErrorInvalidDevice;
}
