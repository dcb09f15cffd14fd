// expect: uninitialized
// findings: 1
// says: cudaMemcpy failed with cudaErrorInvalidValue
// The failed copy returned its error, so it is context for what it leads to.
__global__ void twice(const float* in, float* out) {
  out[threadIdx.x] = 2 * in[threadIdx.x];  // FAULT
}

int main() {
  float host[32] = {}, *in, *out;
  cudaMalloc(&in, sizeof host);
  cudaMalloc(&out, sizeof host);
#ifdef FIXED
  cudaMemcpy(in, host, sizeof host, cudaMemcpyHostToDevice);
#else
  cudaMemcpy(in, host, sizeof host, cudaMemcpyDeviceToHost);  // CAUSE
#endif
  twice<<<1, 32>>>(in, out);
  cudaFree(in);
  cudaFree(out);
}
