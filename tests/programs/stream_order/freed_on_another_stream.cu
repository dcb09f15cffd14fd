// expect: stream-order
// says: cudaFreeAsync on stream 2 frees
// The pool may hand the memory to someone else while the kernel still writes it.
__global__ void fill(int* values) {
  values[threadIdx.x] = 1;  // CAUSE
}

int main() {
  int* values;
  cudaStream_t work, cleanup;
  cudaStreamCreate(&work);
  cudaStreamCreate(&cleanup);
  cudaMallocAsync(&values, 32 * sizeof(int), work);
  cudaStreamSynchronize(work);
  fill<<<1, 32, 0, work>>>(values);
#ifdef FIXED
  cleanup = work;
#endif
  cudaFreeAsync(values, cleanup);  // FAULT
  cudaDeviceSynchronize();
}
