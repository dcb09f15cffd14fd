// Calls, virtual functions, initialisers and inline assembly.
#include <cassert>
#include <cstdio>

struct Shape {
  __device__ virtual float area(float scale) const { return scale; }
};

struct __attribute__((packed)) Packed {
  char tag;
  int* pointer;
};

__device__ int table[4] = {1, 2};
__device__ int* second = table + 1;
__device__ Packed packed = {1, table};
__constant__ double factors[2] = {0.5, -3};
__managed__ int total;

__device__ __noinline__ int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }

__device__ __forceinline__ int round_up(int x) {
  asm("{ .reg .pred p; again: add.s32 %0, %0, 3; setp.lt.s32 p, %0, 50; @p bra again; }" : "+r"(x));
  return x;
}

__global__ void __launch_bounds__(128, 2) language(const Shape* shape, float* out, int n) {
  extern __shared__ float staged[];
  __shared__ int slots[32];
  assert(n > 0);
  slots[threadIdx.x % 32] = round_up(n) + round_up(*second);
  __syncthreads();
#pragma unroll 1
  for (int i = 0; i < n; ++i) staged[i] += shape->area(out[i]) * factors[i % 2];
  atomicAdd(&total, fibonacci(slots[n]) + *packed.pointer);
  printf("%d %f\n", n, staged[0]);
}
