// Runs that end in a NaN, and are large in one way each: interfaces SHAPE SCALE.
#include <string>
#include <vector>

__global__ void relax(const float* from, float* to, int n, int rounds) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  float value = from[i];
  for (int round = 0; round < rounds; ++round) value = 0.5f * value + 0.5f * from[(i + round + 1) % n];
  to[i] = value;
}

__global__ void total(const float* values, float* sum) {
  atomicAdd(sum, values[blockIdx.x * blockDim.x + threadIdx.x]);
}

__global__ void root(const float* values, float* out, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = sqrtf(i == n - 1 ? -values[i] : values[i]);
}

int main(int, char** words) {
  const std::string shape = words[1];
  const int scale = std::stoi(words[2]);
  const int n = shape == "wide" || shape == "sum" ? 102400 * scale : 256;
  const std::vector<float> ones(n, 1);
  float *from, *to;
  cudaMalloc(&from, n * sizeof(float));
  cudaMalloc(&to, n * sizeof(float));
  cudaMemcpy(from, ones.data(), n * sizeof(float), cudaMemcpyHostToDevice);
  for (int launch = 0; launch < (shape == "many" ? 1000 * scale : 1); ++launch) {
    relax<<<n / 256, 256>>>(from, to, n, shape == "long" ? 5000 * scale : 1);
    std::swap(from, to);
  }
  if (shape == "sum") total<<<n / 256, 256>>>(from, to);
  root<<<n / 256, 256>>>(shape == "sum" ? to : from, shape == "sum" ? from : to, shape == "sum" ? 1 : n);
  cudaDeviceSynchronize();
}
