// A row of A that nothing wrote spoils that row of the product, and no other.
// expect: uninitialized
// findings: 1
// says: of the shared array 'a'
// says: in this matrix product, row 3 of A was never written
#include <mma.h>

using namespace nvcuda::wmma;

__global__ void multiply(float* out) {
  __shared__ __align__(32) half a[16][16], b[16][16];
  __shared__ __align__(32) float c[16][16];
  for (int i = threadIdx.x; i < 256; i += 32) {
    if (i / 16 != 3) a[i / 16][i % 16] = i;
    b[i / 16][i % 16] = 1;
  }
  __syncwarp();
  fragment<matrix_a, 16, 16, 16, half, row_major> left;
  fragment<matrix_b, 16, 16, 16, half, row_major> right;
  fragment<accumulator, 16, 16, 16, float> sums;
  fill_fragment(sums, 0);
  load_matrix_sync(left, a[0], 16);  // FAULT
  load_matrix_sync(right, b[0], 16);
  mma_sync(sums, left, right, sums);  // CAUSE
  store_matrix_sync(c[0], sums, 16, mem_row_major);
  __syncwarp();
  for (int i = threadIdx.x; i < 256; i += 32) {
#ifdef FIXED
    if (i / 16 == 3) continue;
#endif
    out[i] = c[i / 16][i % 16];
  }
}

int main() {
  float* out = nullptr;
  cudaMalloc(&out, 256 * sizeof(float));
  cudaMemset(out, 0, 256 * sizeof(float));
  multiply<<<1, 32>>>(out);
  float result[256];
  cudaMemcpy(result, out, sizeof result, cudaMemcpyDeviceToHost);
  return cudaFree(out);
}
