// Causal attention in f16 with an online softmax: -inf masks, shuffles, half conversions.
#include <cuda_fp16.h>
#include "harness.h"
constexpr int kDim = 64;
__global__ void attend(const __half* q, const __half* k, const __half* v, float* out, int length) {
  __shared__ __half keys[32][kDim + 2], values[32][kDim];
  const int lane = threadIdx.x, row = blockIdx.x * 8 + threadIdx.y;
  float peak = -INFINITY, total = 0, low = 0, high = 0;
  for (int tile = 0; tile < blockIdx.x * 8 + 8; tile += 32) {
    for (int i = threadIdx.y * 32 + lane; i < 32 * kDim; i += 256) {
      keys[i / kDim][i % kDim] = k[tile * kDim + i];
      values[i / kDim][i % kDim] = v[tile * kDim + i];
    }
    __syncthreads();
    float score = 0;
    for (int d = 0; d < kDim; ++d) score += __half2float(q[row * kDim + d]) * __half2float(keys[lane][d]);
    score = tile + lane <= row ? score * 0.125f : -INFINITY;
    float next = fmaxf(peak, score);
    for (int step = 16; step; step /= 2) next = fmaxf(next, __shfl_xor_sync(~0u, next, step));
    const float weight = __expf(score - next), shrink = __expf(peak - next);
    total *= shrink, low *= shrink, high *= shrink, peak = next;
    for (int j = 0; j < 32; ++j) {
      const float w = __shfl_sync(~0u, weight, j);
      total += w, low += w * __half2float(values[j][lane]), high += w * __half2float(values[j][lane + 32]);
    }
    __syncthreads();
  }
  out[row * kDim + lane] = low / total;
  out[row * kDim + lane + 32] = high / total;
}
int main(int argc, char** argv) {
  const int n = sizeArgument(argc, argv, 2048) / 32 * 32;
  std::vector<float> plain[3], expected(n * kDim);
  __half* device[3];
  for (int i = 0; i < 3; ++i) {
    plain[i] = randomFloats(n * kDim, -1, 1, i + 1);
    std::vector<__half> halves(plain[i].begin(), plain[i].end());
    plain[i].assign(halves.begin(), halves.end());
    device[i] = upload(halves);
  }
  float* out = upload(expected);
  const double kernel =
      kernelSeconds([&] { attend<<<n / 8, dim3(32, 8)>>>(device[0], device[1], device[2], out, n); });
  const double native = seconds([&] {
    std::vector<float> scores(n);
    for (int row = 0; row < n; ++row) {
      float peak = -INFINITY, total = 0, sum[kDim] = {};
      for (int j = 0; j <= row; ++j) {
        float score = 0;
        for (int d = 0; d < kDim; ++d) score += plain[0][row * kDim + d] * plain[1][j * kDim + d];
        peak = std::max(peak, scores[j] = score * 0.125f);
      }
      for (int j = 0; j <= row; ++j) {
        const float w = std::exp(scores[j] - peak);
        total += w;
        for (int d = 0; d < kDim; ++d) sum[d] += w * plain[2][j * kDim + d];
      }
      for (int d = 0; d < kDim; ++d) expected[row * kDim + d] = sum[d] / total;
    }
  });
  return report("attention", n, kernel, native, download(out, expected.size()), expected, 1e-4);
}
