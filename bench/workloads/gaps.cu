// A correct program whose data is full of NaNs: ratios that are 0/0 over the sea, then means that skip them.
#include "harness.h"
__host__ __device__ inline float smooth(const float* rain, const float* area, int side, int x, int y) {
  float sum = 0, count = 0;
  for (int at = (y - 2) * side + x; at <= (y + 2) * side + x; at += side)
    for (int dx = -2; dx <= 2; ++dx) {
      const float depth = rain[at + dx] / area[at + dx];
      if (depth == depth) sum += depth, count += 1;
    }
  return count > 0 ? sum / count : -1;
}
__global__ void average(const float* rain, const float* area, float* out, int side) {
  const int x = blockIdx.x * 32 + threadIdx.x + 2, y = blockIdx.y * 8 + threadIdx.y + 2;
  if (x < side - 2 && y < side - 2) out[y * side + x] = smooth(rain, area, side, x, y);
}
int main(int argc, char** argv) {
  const int side = sizeArgument(argc, argv, 800);
  std::vector<float> rain = randomFloats(side * side, 0, 9, 1), area = randomFloats(side * side, 1, 2, 2),
                     expected(side * side);
  for (int i = 0; i < side * side; ++i)
    if ((i % side / 11 + i / side / 7) % 4 == 0) rain[i] = area[i] = 0;
  float *r = upload(rain), *a = upload(area), *out = upload(expected);
  const double kernel =
      kernelSeconds([&] { average<<<dim3(side / 32 + 1, side / 8 + 1), dim3(32, 8)>>>(r, a, out, side); });
  const double native = seconds([&] {
    for (int y = 2; y < side - 2; ++y)
      for (int x = 2; x < side - 2; ++x)
        expected[y * side + x] = smooth(rain.data(), area.data(), side, x, y);
  });
  return report("gaps", side, kernel, native, download(out, expected.size()), expected, 1e-6);
}
