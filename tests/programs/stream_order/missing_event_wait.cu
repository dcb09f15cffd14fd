// expect: stream-order
// says: total on stream 2 reads element 0 (byte 0) of the buffer of argument 0
// findings: 1
// The consumer's stream waits for an event that was recorded before the producer, not after it.
__global__ void produce(float* values) {
  values[threadIdx.x] = threadIdx.x;  // CAUSE
}
__global__ void total(const float* values, float* sum) {
  atomicAdd(sum, values[threadIdx.x]);  // FAULT
}

int main() {
  float *values, *sum;
  cudaStream_t producer, consumer;
  cudaEvent_t produced;
  cudaStreamCreate(&producer);
  cudaStreamCreate(&consumer);
  cudaEventCreate(&produced);
  cudaMalloc(&values, 64 * sizeof(float));
  cudaMalloc(&sum, sizeof(float));
  cudaMemset(sum, 0, sizeof(float));

  cudaEventRecord(produced, producer);
  produce<<<1, 64, 0, producer>>>(values);
#ifdef FIXED
  cudaEventRecord(produced, producer);
#endif
  cudaStreamWaitEvent(consumer, produced);
  total<<<1, 64, 0, consumer>>>(values, sum);
  cudaFree(values);
  cudaFree(sum);
}
