// A tensor-core product of f16 matrices, through shared memory. The native loop works in float.
#include <mma.h>
#include "harness.h"
using namespace nvcuda::wmma;
__global__ void multiply(const __half* a, const __half* b, float* c, int n) {
  __shared__ __half left[64][40], right[32][72];
  const int warp = threadIdx.x / 32, top = warp / 2 * 32, side = warp % 2 * 32;
  fragment<accumulator, 16, 16, 16, float> sum[2][2];
  for (auto& row : sum)
    for (auto& tile : row) fill_fragment(tile, 0);
  for (int k = 0; k < n; k += 32) {
    for (int i = threadIdx.x; i < 256; i += 128) {
      *(uint4*)&left[i / 4][i % 4 * 8] = *(const uint4*)&a[(blockIdx.y * 64 + i / 4) * n + k + i % 4 * 8];
      *(uint4*)&right[i / 8][i % 8 * 8] = *(const uint4*)&b[(k + i / 8) * n + blockIdx.x * 64 + i % 8 * 8];
    }
    __syncthreads();
    for (int step = 0; step < 32; step += 16) {
      fragment<matrix_a, 16, 16, 16, __half, row_major> x[2];
      fragment<matrix_b, 16, 16, 16, __half, row_major> y[2];
      for (int i = 0; i < 2; ++i)
        load_matrix_sync(x[i], &left[top + 16 * i][step], 40),
            load_matrix_sync(y[i], &right[step][side + 16 * i], 72);
      for (int i = 0; i < 4; ++i) mma_sync(sum[i / 2][i % 2], x[i / 2], y[i % 2], sum[i / 2][i % 2]);
    }
    __syncthreads();
  }
  for (int i = 0; i < 4; ++i)
    store_matrix_sync(&c[(blockIdx.y * 64 + top + i / 2 * 16) * n + blockIdx.x * 64 + side + i % 2 * 16],
                      sum[i / 2][i % 2], n, mem_row_major);
}
int main(int argc, char** argv) {
  const int n = sizeArgument(argc, argv, 768) / 64 * 64;
  const std::vector<float> a = randomFloats(n * n, -1, 1, 1), b = randomFloats(n * n, -1, 1, 2);
  std::vector<float> expected(n * n);
  __half *x = upload(std::vector<__half>(a.begin(), a.end())),
         *y = upload(std::vector<__half>(b.begin(), b.end()));
  float* c = upload(expected);
  const double kernel = kernelSeconds([&] { multiply<<<dim3(n / 64, n / 64), 128>>>(x, y, c, n); });
  const double native = seconds([&] {
    for (int i = 0; i < n; ++i)
      for (int k = 0; k < n; ++k)
        for (int j = 0; j < n; ++j) expected[i * n + j] += a[i * n + k] * b[k * n + j];
  });
  return report("tensor", n, kernel, native, download(c, expected.size()), expected, 2e-3);
}
