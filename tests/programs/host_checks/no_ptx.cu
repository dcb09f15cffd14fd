// expect: unsupported
// nvcc: -arch=compute_90 -code=sm_90
// says: code=compute_90
__global__ void nothing() {}

int main() {
  nothing<<<1, 1>>>();  // FAULT
  return cudaGetLastError() != cudaErrorNoKernelImageForDevice;
}
