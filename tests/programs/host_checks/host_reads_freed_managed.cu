// expect: use-after-free
// The result is read after the managed memory that held it has been freed.
__global__ void answer(int* out) { *out = 42; }

int main() {
  int* result;
  cudaMallocManaged(&result, sizeof(int));
  answer<<<1, 1>>>(result);
  cudaDeviceSynchronize();
#ifdef FIXED
  const int value = *result;
  cudaFree(result);
#else
  cudaFree(result);           // CAUSE
  const int value = *result;  // FAULT
#endif
  return value == 42 ? 0 : 1;
}
