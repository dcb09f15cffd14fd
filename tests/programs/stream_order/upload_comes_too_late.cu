// expect: stream-order
// The kernel reads unwritten memory too, but the missing wait is the root of that, and comes first.
__global__ void scale(float* values) {
  values[threadIdx.x] *= 2;  // CAUSE
}

int main() {
  float host[32] = {}, *values;
  cudaStream_t compute, upload;
  cudaStreamCreate(&compute);
  cudaStreamCreate(&upload);
  cudaMalloc(&values, sizeof host);
#ifdef FIXED
  cudaMemcpyAsync(values, host, sizeof host, cudaMemcpyHostToDevice, compute);
  scale<<<1, 32, 0, compute>>>(values);
#else
  scale<<<1, 32, 0, compute>>>(values);
  cudaMemcpyAsync(values, host, sizeof host, cudaMemcpyHostToDevice, upload);  // FAULT
#endif
  cudaFree(values);
}
