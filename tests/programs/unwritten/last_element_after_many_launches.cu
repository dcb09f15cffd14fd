// expect: uninitialized
// findings: 1
// Loads of garbage are muted after the first launch, yet the last block's result is still known to be
// garbage.
__global__ void halve(float* x) {
  x[blockIdx.x * blockDim.x + threadIdx.x] *= 0.5f;  // FAULT
}

int main() {
  const int n = 1 << 15;
  float *x, last = 0;
  cudaMalloc(&x, n * sizeof(float));
#ifdef FIXED
  cudaMemset(x, 0, n * sizeof(float));
#endif
  for (int i = 0; i < 4; ++i) halve<<<n / 128, 128>>>(x);
  cudaMemcpy(&last, x + n - 1, sizeof last, cudaMemcpyDeviceToHost);
  return cudaFree(x);
}
