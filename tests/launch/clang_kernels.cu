// The source of clang.ptx:
//   clang++ -x cuda --cuda-device-only --cuda-gpu-arch=sm_80 -nocudainc -nocudalib -O2 -S clang_kernels.cu
#include <__clang_cuda_builtin_vars.h>

#define __global__ __attribute__((global))
#define __shared__ __attribute__((shared))
#define __constant__ __attribute__((constant))
#define __device__ __attribute__((device))

struct Rows {
  char sign;
  const int* values;
  short columns;
};

__constant__ int weights[64];
__device__ long total;

extern "C" __global__ void weigh(Rows rows, double scale, double* sums) {
  __shared__ int partial[64];
  const unsigned column = threadIdx.x;
  partial[column] =
      column < rows.columns ? rows.values[blockIdx.x * rows.columns + column] * weights[column] : 0;
  for (unsigned half = 32; half > 0; half /= 2) {
    __syncthreads();
    if (column < half) partial[column] += partial[column + half];
  }
  if (column != 0) return;
  sums[blockIdx.x] = rows.sign * scale * partial[0];
  __nvvm_atom_add_gen_l(&total, partial[0]);
}

extern "C" __global__ void weigh_once(float* values, float factor) { values[threadIdx.x] *= factor; }
