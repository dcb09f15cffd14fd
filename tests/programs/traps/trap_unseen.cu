// expect: trap
// findings: 1
// says: a trap stops the kernel
// The program ignores what cudaDeviceSynchronize returns.
__global__ void check(int size) {
  if (size > 64) __trap();  // FAULT
}

int main() {
#ifdef FIXED
  check<<<1, 32>>>(64);
#else
  check<<<1, 32>>>(65);
#endif
  cudaDeviceSynchronize();
}
