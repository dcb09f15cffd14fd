// Times one kernel on sound inputs, on NaNs, on inputs from which it makes NaNs, and on unwritten ones.
#include <chrono>
#include <cmath>
#include <cstdio>
#include <vector>

constexpr int kCount = 1 << 17;
constexpr int kTaps = 32;

__global__ void filter(float* out, const float* in) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  float sum = 0;
  for (int tap = 0; tap < kTaps; ++tap) {
    const float x = in[i + tap];
    sum += (x > 0 ? x : 0.1f * x) * __fsqrt_rn(x) / (1 + tap);
  }
  out[i] = sum;
}

void measure(const char* name, const std::vector<float>& values) {
  float *in, *out;
  cudaMalloc(&in, (kCount + kTaps) * sizeof(float));
  cudaMalloc(&out, kCount * sizeof(float));
  cudaMemcpy(in, values.data(), values.size() * sizeof(float), cudaMemcpyHostToDevice);
  double best = 1e9;
  for (int run = 0; run < 3; ++run) {
    const auto start = std::chrono::steady_clock::now();
    filter<<<kCount / 256, 256>>>(out, in);
    cudaDeviceSynchronize();
    best = std::min(best, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  std::printf("%-10s %6.1f ms\n", name, 1000 * best);
}

int main() {
  measure("sound", std::vector(kCount + kTaps, 2.0f));
  measure("given NaN", std::vector(kCount + kTaps, NAN));
  measure("makes NaN", std::vector(kCount + kTaps, -2.0f));
  measure("unwritten", {});
}
