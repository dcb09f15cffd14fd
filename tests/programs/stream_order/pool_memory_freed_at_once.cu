// expect: stream-order
// says: freeing stream-ordered memory does not wait
// cudaFree waits for the device, but not if the memory came from cudaMallocAsync.
__global__ void fill(int* values) {
  values[threadIdx.x] = threadIdx.x;  // CAUSE
}

int main() {
  int* values;
  cudaStream_t stream;
  cudaStreamCreate(&stream);
  cudaMallocAsync(&values, 64 * sizeof(int), stream);
  fill<<<1, 64, 0, stream>>>(values);
#ifdef FIXED
  cudaStreamSynchronize(stream);
#endif
  cudaFree(values);  // FAULT
}
