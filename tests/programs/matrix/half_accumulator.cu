// Each product fits in f16, but their sum does not.
// expect: inf
// findings: 1
// says: D[0][0] of a matrix product overflows f16, whose largest number is 65504: it starts from 57600
// says: accumulate in f32
#include <mma.h>

using namespace nvcuda::wmma;

#ifdef FIXED
using Sum = float;
#else
using Sum = half;
#endif

__global__ void multiply(Sum* out, float value, int steps) {
  fragment<matrix_a, 16, 16, 16, half, row_major> left;
  fragment<matrix_b, 16, 16, 16, half, col_major> right;
  fragment<accumulator, 16, 16, 16, Sum> sums;
  fill_fragment(left, value);
  fill_fragment(right, value);
  fill_fragment(sums, 0);
  for (int i = 0; i < steps; ++i) {
    mma_sync(sums, left, right, sums);  // FAULT
  }
  store_matrix_sync(out, sums, 16, mem_row_major);
}

int main() {
  Sum* out = nullptr;
  cudaMalloc(&out, 256 * sizeof(Sum));
  multiply<<<1, 32>>>(out, 30, 6);
  return cudaFree(out);
}
