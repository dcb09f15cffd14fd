// Layer norm and a residual in packed bf16: 16-byte loads, block reductions. The native loop works in float.
#include <cuda_bf16.h>
#include "harness.h"
constexpr int kWidth = 1024;
struct alignas(16) Eight {
  __nv_bfloat162 pair[4];
};
__device__ float blockSum(float value) {
  __shared__ float partial[4];
  for (int step = 16; step; step /= 2) value += __shfl_xor_sync(~0u, value, step);
  __syncthreads();
  if (threadIdx.x % 32 == 0) partial[threadIdx.x / 32] = value;
  __syncthreads();
  return partial[0] + partial[1] + partial[2] + partial[3];
}
__global__ void normalize(const Eight* in, const Eight* gain, Eight* out) {
  const Eight x = in[blockIdx.x * 128 + threadIdx.x], g = gain[threadIdx.x];
  float sum = 0, squares = 0;
  for (const __nv_bfloat162 pair : x.pair) sum += __low2float(pair) + __high2float(pair);
  const float mean = blockSum(sum) / kWidth;
  for (const __nv_bfloat162 pair : x.pair) {
    const float a = __low2float(pair) - mean, b = __high2float(pair) - mean;
    squares += a * a + b * b;
  }
  const float scale = rsqrtf(blockSum(squares) / kWidth + 1e-5f);
  Eight y;
  for (int i = 0; i < 4; ++i) {
    const __nv_bfloat162 unit = __floats2bfloat162_rn((__low2float(x.pair[i]) - mean) * scale,
                                                      (__high2float(x.pair[i]) - mean) * scale);
    y.pair[i] = __hfma2(unit, g.pair[i], x.pair[i]);
  }
  out[blockIdx.x * 128 + threadIdx.x] = y;
}
int main(int argc, char** argv) {
  const int rows = sizeArgument(argc, argv, 16000);
  const std::vector<float> x = randomFloats(size_t(rows) * kWidth, -2, 3, 1),
                           gain = randomFloats(kWidth, 0.5f, 1.5f, 2);
  const auto narrow = [](const std::vector<float>& v) {
    return upload(std::vector<__nv_bfloat16>(v.begin(), v.end()));
  };
  __nv_bfloat16 *in = narrow(x), *g = narrow(gain), *out = narrow(x);
  std::vector<float> expected(x.size());
  const double kernel = kernelSeconds([&] { normalize<<<rows, 128>>>((Eight*)in, (Eight*)g, (Eight*)out); });
  const double native = seconds([&] {
    for (size_t at = 0; at < x.size(); at += kWidth) {
      float mean = 0, squares = 0;
      for (int i = 0; i < kWidth; ++i) mean += x[at + i];
      mean /= kWidth;
      for (int i = 0; i < kWidth; ++i) squares += (x[at + i] - mean) * (x[at + i] - mean);
      const float scale = 1 / std::sqrt(squares / kWidth + 1e-5f);
      for (int i = 0; i < kWidth; ++i) expected[at + i] = (x[at + i] - mean) * scale * gain[i] + x[at + i];
    }
  });
  const std::vector<__nv_bfloat16> got = download(out, x.size());
  return report("layernorm", rows, kernel, native, std::vector<float>(got.begin(), got.end()), expected,
                1e-2);
}
