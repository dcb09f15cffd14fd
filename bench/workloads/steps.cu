// A small solver: thousands of short launches, with a copy to the host every hundred.
#include "harness.h"
constexpr int kCells = 4096;
__global__ void diffuse(const float* from, float* to) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i > 0 && i < kCells - 1) to[i] = 0.5f * from[i] + 0.25f * (from[i - 1] + from[i + 1]);
}
int main(int argc, char** argv) {
  const int steps = sizeArgument(argc, argv, 20000);
  std::vector<float> expected = randomFloats(kCells, 1, 2, 1), other = expected;
  float *from = upload(expected), *to = upload(expected);
  const double kernel = kernelSeconds([&] {
    for (int step = 0; step < steps; ++step) {
      diffuse<<<kCells / 256, 256>>>(from, to);
      std::swap(from, to);
      if (step % 100 == 0) download(from, 16);
    }
  });
  const double native = seconds([&] {
    for (int step = 0; step < steps; ++step) {
      for (int i = 1; i < kCells - 1; ++i)
        other[i] = 0.5f * expected[i] + 0.25f * (expected[i - 1] + expected[i + 1]);
      expected.swap(other);
    }
  });
  return report("steps", steps, kernel, native, download(from, kCells), expected, 1e-5);
}
