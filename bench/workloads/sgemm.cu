// Shared memory and barriers: a tiled matrix product. The size is a multiple of 16.
#include "harness.h"

constexpr int kTile = 16;

__global__ void sgemm(const float* a, const float* b, float* c, int n) {
  __shared__ float ta[kTile][kTile], tb[kTile][kTile];
  int tx = threadIdx.x, ty = threadIdx.y, row = blockIdx.y * kTile + ty, col = blockIdx.x * kTile + tx;
  float sum = 0;
  for (int t = 0; t < n; t += kTile) {
    ta[ty][tx] = a[row * n + t + tx];
    tb[ty][tx] = b[(t + ty) * n + col];
    __syncthreads();
    for (int k = 0; k < kTile; ++k) sum += ta[ty][k] * tb[k][tx];
    __syncthreads();
  }
  c[row * n + col] = sum;
}

int main(int argc, char** argv) {
  const int n = sizeArgument(argc, argv, 512);
  auto a = randomFloats(size_t(n) * n, -1, 1, 1), b = randomFloats(size_t(n) * n, -1, 1, 2);
  std::vector<float> c(a.size());
  float *da = upload(a), *db = upload(b), *dc = upload(c);
  double kernel =
      kernelSeconds([&] { sgemm<<<dim3(n / kTile, n / kTile), dim3(kTile, kTile)>>>(da, db, dc, n); });
  double native = seconds([&] {
    for (int i = 0; i < n; ++i)
      for (int k = 0; k < n; ++k)
        for (int j = 0; j < n; ++j) c[i * n + j] += a[i * n + k] * b[k * n + j];
  });
  return report("sgemm", n, kernel, native, download(dc, c.size()), c, 1e-4);
}
