// expect: api-error
// says: registers
// The kernel needs over 64 registers, so a block of 1024 threads does not fit, and nobody asks for the
// launch's error.
#include <cstdio>

constexpr int kTaps = 96, kThreads = 1024;

__global__ void
#ifdef FIXED
__launch_bounds__(kThreads)
#endif
    diffuse(float* out, int steps) {
  float state[kTaps];
#pragma unroll
  for (int i = 0; i < kTaps; ++i) state[i] = out[(threadIdx.x + i) % kThreads + kThreads] + 1.0f;
  for (int step = 0; step < steps; ++step)
#pragma unroll
    for (int i = 0; i < kTaps; ++i) state[i] = 0.5f * (state[i] + state[(i + 1) % kTaps]);
  out[threadIdx.x] = state[0];
}

int main() {
  float first = 0, *d_out;
  cudaMalloc(&d_out, 2 * kThreads * sizeof(float));
  cudaMemset(d_out, 0, 2 * kThreads * sizeof(float));
  diffuse<<<1, kThreads>>>(d_out, 3);  // FAULT
  cudaMemcpy(&first, d_out, sizeof first, cudaMemcpyDeviceToHost);
  cudaFree(d_out);
  cudaFuncAttributes attributes;
  cudaFuncGetAttributes(&attributes, diffuse);
  std::printf("%g, expected 1; %d registers, at most %d threads\n", first, attributes.numRegs,
              attributes.maxThreadsPerBlock);
  return first != 1;
}
