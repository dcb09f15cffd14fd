// The copy gets the symbol's address in a temporary, and the kernel goes on with zeros.
// expect: api-error
// says: warning: cudaMemcpyToSymbol failed with cudaErrorInvalidSymbol
// says: pass the variable itself
// findings: 1
__constant__ float gain;

__global__ void scale(float* out) { out[threadIdx.x] = gain * threadIdx.x; }

int main() {
  const float chosen = 2;
  float* out;
  cudaMalloc(&out, 32 * sizeof(float));
#ifdef FIXED
  cudaMemcpyToSymbol(gain, &chosen, sizeof chosen);
#else
  cudaMemcpyToSymbol(&gain, &chosen, sizeof chosen);  // FAULT
#endif
  scale<<<1, 32>>>(out);
  cudaFree(out);
}
