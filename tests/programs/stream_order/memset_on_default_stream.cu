// expect: stream-order
// says: a non-blocking stream and the default one do not wait for each other
// cudaMemset returns before it is done, and a non-blocking stream does not wait for it.
__global__ void count(int* bins) {
  atomicAdd(&bins[threadIdx.x % 4], 1);  // FAULT
}

int main() {
  int* bins;
  cudaMalloc(&bins, 4 * sizeof(int));
  cudaMemset(bins, 0, 4 * sizeof(int));  // CAUSE
  cudaStream_t stream;
#ifdef FIXED
  cudaStreamCreate(&stream);
#else
  cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
#endif
  count<<<1, 64, 0, stream>>>(bins);
  cudaFree(bins);
}
