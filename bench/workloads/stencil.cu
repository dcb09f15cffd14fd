// Global-memory traffic with little arithmetic: ten sweeps of a five-point stencil.
#include <utility>

#include "harness.h"

__global__ void sweep(const float* in, float* out, int n) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x < 1 || y < 1 || x >= n - 1 || y >= n - 1) return;
  int i = y * n + x;
  out[i] = 0.2f * (in[i] + in[i - 1] + in[i + 1] + in[i - n] + in[i + n]);
}

int main(int argc, char** argv) {
  const int n = sizeArgument(argc, argv, 2048), sweeps = 10;
  auto a = randomFloats(size_t(n) * n, 0, 1, 1), b = a;
  float *da = upload(a), *db = upload(b);
  double kernel = kernelSeconds([&] {
    for (int s = 0; s < sweeps; ++s, std::swap(da, db))
      sweep<<<dim3((n + 31) / 32, (n + 7) / 8), dim3(32, 8)>>>(da, db, n);
  });
  double native = seconds([&] {
    for (int s = 0; s < sweeps; ++s, a.swap(b))
      for (int y = 1; y < n - 1; ++y)
        for (int x = 1, i = y * n + 1; x < n - 1; ++x, ++i)
          b[i] = 0.2f * (a[i] + a[i - 1] + a[i + 1] + a[i - n] + a[i + n]);
  });
  return report("stencil", n, kernel, native, download(da, a.size()), a, 1e-5);
}
