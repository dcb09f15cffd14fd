// Particles onto a grid with float atomics. The weights are multiples of 1/64, so every order gives the same
// bits.
#include "harness.h"
constexpr int kSide = 256;
template <class Add>
__host__ __device__ void spread(float x, float y, Add add) {
  const int column = int(x), row = int(y);
  const float u = int((x - column) * 8) * 0.125f, v = int((y - row) * 8) * 0.125f;
  add(row * kSide + column, (1 - u) * (1 - v)), add(row * kSide + column + 1, u * (1 - v));
  add(row * kSide + kSide + column, (1 - u) * v), add(row * kSide + kSide + column + 1, u * v);
}
__global__ void deposit(const float* x, const float* y, float* grid, int n) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
    spread(x[i], y[i], [=](int cell, float weight) { atomicAdd(&grid[cell], weight); });
}
int main(int argc, char** argv) {
  const int n = sizeArgument(argc, argv, 6000000);
  const std::vector<float> x = randomFloats(n, 0, kSide - 1.01f, 1), y = randomFloats(n, 0, kSide - 1.01f, 2);
  std::vector<float> expected(kSide * kSide);
  float *px = upload(x), *py = upload(y), *grid = upload(expected);
  const double kernel = kernelSeconds([&] { deposit<<<528, 256>>>(px, py, grid, n); });
  const double native = seconds([&] {
    for (int i = 0; i < n; ++i) spread(x[i], y[i], [&](int cell, float weight) { expected[cell] += weight; });
  });
  return report("deposit", n, kernel, native, download(grid, expected.size()), expected, 0);
}
