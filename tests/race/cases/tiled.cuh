// Classic tiled kernels, in which every BARRIER is needed.
#pragma once

#include "../case.cuh"

// expect: none
// All elements are equal, so a tile that is overwritten early gives the right product all the same.
CASE(matrix_product, dim3(2, 2), dim3(16, 16)) {
  constexpr int kTile = 16, kSize = 32;
  __shared__ int a[kTile][kTile], b[kTile][kTile];
  const int x = threadIdx.x, y = threadIdx.y, row = blockIdx.y * kTile + y, column = blockIdx.x * kTile + x;
  int sum = 0;
  for (int start = 0; start < kSize; start += kTile) {
    a[y][x] = flags[row * kSize + start + x] + 1;
    b[y][x] = flags[(start + y) * kSize + column] + 2;
    BARRIER;
    for (int k = 0; k < kTile; ++k) sum += a[y][k] * b[k][x];
    BARRIER;
  }
  out[row * kSize + column] = sum;
}

// expect: none
CASE(transpose, 2, dim3(32, 8)) {
  constexpr int kTile = 32, kSize = 64;
  __shared__ int tile[kTile][kTile + 1];
  const int left = blockIdx.x * kTile;
  for (int top = 0; top < kSize; top += kTile) {
    for (int y = threadIdx.y; y < kTile; y += 8)
      tile[y][threadIdx.x] = data[(top + y) * kSize + left + threadIdx.x];
    BARRIER;
    for (int y = threadIdx.y; y < kTile; y += 8)
      out[(left + y) * kSize + top + threadIdx.x] = tile[threadIdx.x][y];
    BARRIER;
  }
}

// expect: none
// Blelloch's work-efficient scan.
CASE(prefix_sum, 2, 128) {
  constexpr int kCount = 256;
  __shared__ int sums[kCount];
  const int t = threadIdx.x;
  sums[t] = data[blockIdx.x * kCount + t];
  sums[t + 128] = data[blockIdx.x * kCount + t + 128];
  int stride = 1;
  for (int pairs = kCount / 2; pairs > 0; pairs /= 2, stride *= 2) {
    BARRIER;
    if (t < pairs) sums[stride * (2 * t + 2) - 1] += sums[stride * (2 * t + 1) - 1];
  }
  if (t == 0) sums[kCount - 1] = 0;
  for (int pairs = 1; pairs < kCount; pairs *= 2) {
    stride /= 2;
    BARRIER;
    if (t >= pairs) continue;
    const int left = sums[stride * (2 * t + 1) - 1];
    sums[stride * (2 * t + 1) - 1] = sums[stride * (2 * t + 2) - 1];
    sums[stride * (2 * t + 2) - 1] += left;
  }
  BARRIER;
  out[blockIdx.x * kCount + t] = sums[t];
  out[blockIdx.x * kCount + t + 128] = sums[t + 128];
}

// expect: none
CASE(bitonic_sort, 2, 64) {
  constexpr int kCount = 128;
  __shared__ int keys[kCount];
  const int t = threadIdx.x;
  for (int i = t; i < kCount; i += 64) keys[i] = data[blockIdx.x * kCount + i] * 37 % 101;
  for (int size = 2; size <= kCount; size *= 2) {
    for (int stride = size / 2; stride > 0; stride /= 2) {
      BARRIER;
      const int low = 2 * t - t % stride;
      const int a = keys[low], b = keys[low + stride];
      if ((a > b) == ((low & size) == 0)) keys[low] = b, keys[low + stride] = a;
    }
  }
  BARRIER;
  for (int i = t; i < kCount; i += 64) out[blockIdx.x * kCount + i] = keys[i];
}

// expect: none
// Several Jacobi sweeps over a tile with a halo.
CASE(heat_tile, dim3(2, 2), dim3(16, 16)) {
  __shared__ int heat[18][18];
  const int x = threadIdx.x + 1, y = threadIdx.y + 1;
  for (int i = threadIdx.y * 16 + threadIdx.x; i < 18 * 18; i += 256)
    heat[i / 18][i % 18] = data[(blockIdx.y * 16 + i / 18) * 34 + blockIdx.x * 16 + i % 18];
  BARRIER;
  for (int sweep = 0; sweep < 3; ++sweep) {
    const int mean = (heat[y - 1][x] + heat[y + 1][x] + heat[y][x - 1] + heat[y][x + 1]) / 4;
    BARRIER;
    heat[y][x] = mean;
    BARRIER;
  }
  out[(blockIdx.y * 16 + y - 1) * 32 + blockIdx.x * 16 + x - 1] = heat[y][x];
}

// expect: none
CASE(histogram, 2, 128) {
  __shared__ int bins[64];
  if (threadIdx.x < 64) bins[threadIdx.x] = 0;
  BARRIER;
  for (int i = blockIdx.x * 128 + threadIdx.x; i < 1000; i += 256) atomicAdd(&bins[data[i] * 7 % 64], 1);
  BARRIER;
  if (threadIdx.x < 64) atomicAdd(&out[threadIdx.x], bins[threadIdx.x]);
}
