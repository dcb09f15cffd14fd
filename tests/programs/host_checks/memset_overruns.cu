// expect: out-of-bounds
// says: writes 400 bytes at offset 0 of a device allocation of 100 bytes
int main() {
  const int n = 100;
  int* counts;
#ifdef FIXED
  cudaMalloc(&counts, n * sizeof(int));
#else
  cudaMalloc(&counts, n);  // CAUSE
#endif
  cudaMemset(counts, 0, n * sizeof(int));  // FAULT
  cudaFree(counts);
}
