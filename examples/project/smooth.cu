#include "smooth.h"

__global__ void mean_of_three(const float* in, float* out, int count) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) out[i] = (in[max(i - 1, 0)] + in[i] + in[min(i + 1, count - 1)]) / 3;
}

std::vector<float> smooth(const std::vector<float>& values) {
  const size_t bytes = values.size() * sizeof(float);
  std::vector<float> result(values.size());
  float *in, *out;
  cudaMalloc(&in, bytes);
  cudaMalloc(&out, bytes);
  cudaMemcpy(in, values.data(), bytes, cudaMemcpyHostToDevice);
  mean_of_three<<<values.size() / 256 + 1, 256>>>(in, out, values.size());
  cudaMemcpy(result.data(), out, bytes, cudaMemcpyDeviceToHost);
  cudaFree(in);
  cudaFree(out);
  return result;
}
