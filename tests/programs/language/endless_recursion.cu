// expect: out-of-bounds
// says: the stack overflows
__device__ __noinline__ int descend(volatile int* depth) {
  return descend(depth) + *depth;  // FAULT
}

__global__ void start(int* depth) { *depth = descend(depth); }

int main() {
  int* depth;
  cudaMalloc(&depth, sizeof(int));
  cudaMemset(depth, 0, sizeof(int));
  start<<<1, 1>>>(depth);
  cudaDeviceSynchronize();
}
