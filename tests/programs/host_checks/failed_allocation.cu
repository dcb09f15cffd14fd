// expect: out-of-bounds
// findings: 1
// says: cudaMalloc failed with cudaErrorMemoryAllocation
// says: second never ran
// A negative size makes the allocation fail, the first kernel fault, and the second one never run.
__global__ void first(int* values) {
  values[threadIdx.x] = 0;  // FAULT
}
__global__ void second(int* values) { values[threadIdx.x] += 1; }

int main() {
#ifdef FIXED
  const int n = 32;
#else
  const int n = -32;
#endif
  int* values;
  cudaMalloc(&values, n * sizeof(int));  // CAUSE
  first<<<1, 32>>>(values);
  second<<<1, 32>>>(values);
  cudaFree(values);
}
