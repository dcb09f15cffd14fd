// A 4-bit matrix times an 8-bit vector, as in LLM inference: bit fields, dp4a, half scales, a warp for each
// row.
#include <cuda_fp16.h>
#include <cstring>
#include "harness.h"
constexpr int kGroups = 128;  // of 32 weights, in each row
__global__ void multiply(const uint4* weights, const __half* scales, const int* vector, float* out) {
  const int row = blockIdx.x * 4 + threadIdx.y;
  float sum = 0;
  for (int group = threadIdx.x; group < kGroups; group += 32) {
    const uint4 packed = weights[row * kGroups + group];
    const unsigned words[4] = {packed.x, packed.y, packed.z, packed.w};
    int dot = 0;
    for (int i = 0; i < 4; ++i) {
      dot = __dp4a(int(__vsub4(words[i] & 0x0f0f0f0f, 0x08080808)), vector[group * 8 + i], dot);
      dot = __dp4a(int(__vsub4(words[i] >> 4 & 0x0f0f0f0f, 0x08080808)), vector[group * 8 + 4 + i], dot);
    }
    sum += dot * __half2float(scales[row * kGroups + group]);
  }
  for (int step = 16; step; step /= 2) sum += __shfl_down_sync(~0u, sum, step);
  if (threadIdx.x == 0) out[row] = sum;
}
int main(int argc, char** argv) {
  const int rows = sizeArgument(argc, argv, 24000) / 4 * 4;
  const std::vector<float> noise = randomFloats(size_t(rows) * kGroups * 16, 0, 256, 1),
                           small = randomFloats(kGroups * 32, -127, 127, 2);
  const std::vector<float> scales = randomFloats(rows * kGroups, 0.01f, 0.02f, 3);
  const std::vector<uint8_t> weights(noise.begin(), noise.end());
  const std::vector<int8_t> vector(small.begin(), small.end());
  std::vector<float> expected(rows);
  auto* w = upload(weights);
  auto* s = upload(std::vector<__half>(scales.begin(), scales.end()));
  auto* v = upload(vector);
  float* out = upload(expected);
  const double kernel =
      kernelSeconds([&] { multiply<<<rows / 4, dim3(32, 4)>>>((uint4*)w, s, (int*)v, out); });
  const double native = seconds([&] {
    for (int at = 0; at < rows * kGroups; ++at) {
      int dot = 0;
      for (int i = 0; i < 16; ++i) {
        const int byte = weights[size_t(at) * 16 + i], column = at % kGroups * 32 + i;
        dot += ((byte & 15) - 8) * vector[column] + ((byte >> 4) - 8) * vector[column + 16];
      }
      expected[at / kGroups] += dot * scales[at];
    }
  });
  return report("quantized", rows, kernel, native, download(out, rows), expected, 2e-3);
}
