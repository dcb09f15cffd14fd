// expect: uninitialized
// Setting one bit of a word writes only that bit.
__global__ void mark(unsigned* seen) {
  seen[threadIdx.x] |= 1 << threadIdx.x % 4;  // FAULT
}

__global__ void count(const unsigned* seen, int* out) {
  if (seen[threadIdx.x] & 4) out[threadIdx.x] = 1;
}

int main() {
  unsigned* seen;
  int* out;
  cudaMalloc(&seen, 32 * sizeof(unsigned));
  cudaMalloc(&out, 32 * sizeof(int));
#ifdef FIXED
  cudaMemset(seen, 0, 32 * sizeof(unsigned));
#endif
  mark<<<1, 32>>>(seen);
  count<<<1, 32>>>(seen, out);
  cudaDeviceSynchronize();
}
