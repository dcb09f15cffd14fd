// expect: host-pointer
// says: offset 12 of a device allocation of 128 bytes
// says: Segmentation fault
__global__ void number(int* values) { values[threadIdx.x] = threadIdx.x; }

int main() {
  int* values;
#ifdef FIXED
  cudaMallocManaged(&values, 32 * sizeof(int));
#else
  cudaMalloc(&values, 32 * sizeof(int));  // CAUSE
#endif
  number<<<1, 32>>>(values);
  cudaDeviceSynchronize();
  const int third = values[3];  // FAULT
  cudaFree(values);
  return third != 3;
}
