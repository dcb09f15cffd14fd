// expect: stream-order
// says: host code reads byte 4 of a managed buffer
// findings: 1
// Two results share a page. The host waits for the first, and reads both.
__global__ void count(int* total) {
  atomicAdd(total, 1);  // CAUSE
}

int main() {
  int* totals;
  cudaStream_t streams[2];
  cudaMallocManaged(&totals, 2 * sizeof(int));
  for (int i = 0; i < 2; ++i) {
    totals[i] = 0;
    cudaStreamCreate(&streams[i]);
    count<<<2, 32, 0, streams[i]>>>(totals + i);
  }
  cudaStreamSynchronize(streams[0]);
  const int first = totals[0];
#ifdef FIXED
  cudaStreamSynchronize(streams[1]);
#endif
  const int second = totals[1];  // FAULT
  cudaFree(totals);
  return first + second != 128;
}
