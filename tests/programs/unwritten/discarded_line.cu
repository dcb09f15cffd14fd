// expect: uninitialized
// Scratch data is dropped from the cache one step too early.

__global__ void consume(int* scratch, int* out) {
  int* line = scratch + 32 * threadIdx.x;
#ifdef FIXED
  const int value = line[5];
#endif
  asm volatile("discard.global.L2 [%0], 128;" ::"l"(__cvta_generic_to_global(line)) : "memory");
#ifndef FIXED
  const int value = line[5];  // FAULT
#endif
  out[threadIdx.x] = value + 1;
}

int main() {
  int *scratch, *out;
  cudaMalloc(&scratch, 4 * 128);
  cudaMalloc(&out, 4 * sizeof(int));
  cudaMemset(scratch, 0, 4 * 128);
  consume<<<1, 4>>>(scratch, out);
  cudaFree(scratch);
  return cudaFree(out);
}
