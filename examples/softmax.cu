// One function, run on the CPU and on the GPU. Only the GPU gives NaN: docs/tutorial.md finds out why.
#include <cmath>
#include <cstdio>

constexpr int kCount = 4;

__host__ __device__ void softmax(const float* scores, float scale, float* weights) {
  float most = scores[0];
  for (int i = 1; i < kCount; ++i) most = fmaxf(most, scores[i]);
  float sum = 0;
  for (int i = 0; i < kCount; ++i) {
    weights[i] = expf(scores[i] * scale - most * scale);
    sum += weights[i];
  }
  for (int i = 0; i < kCount; ++i) weights[i] /= sum;
}

__global__ void attend(const float* scores, float scale, float* weights) { softmax(scores, scale, weights); }

int main() {
  // A row in which every position is masked out, with a large negative score.
  const float scores[kCount] = {-1e12f, -1e12f, -1e12f, -1e12f};
  const float scale = 1 / std::sqrt(80.0f);
  float weights[kCount];
  softmax(scores, scale, weights);
  std::printf("CPU: %g\n", weights[0]);

  float *device_scores, *device_weights;
  cudaMalloc(&device_scores, sizeof scores);
  cudaMalloc(&device_weights, sizeof weights);
  cudaMemcpy(device_scores, scores, sizeof scores, cudaMemcpyHostToDevice);
  attend<<<1, 1>>>(device_scores, scale, device_weights);
  cudaMemcpy(weights, device_weights, sizeof weights, cudaMemcpyDeviceToHost);
  std::printf("GPU: %g\n", weights[0]);
  cudaFree(device_scores);
  cudaFree(device_weights);
}
