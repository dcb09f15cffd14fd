// A program in three parts, for -rdc=true: compile it with -DPART=1, 2 and 3.
#include <cstdio>

using Operation = float (*)(float);

extern __device__ float offset;
extern __device__ Operation operations[2];
extern __device__ float* where;
__device__ float blend(float a, float b);
__global__ void store(float* out, int index, float value);

// Each part has its own of these, and one copy of the template serves all.
static __device__ int part = PART;
static __device__ __noinline__ void introduce() { printf("part %d\n", part); }

template <class T>
__device__ __noinline__ T twice(T x) {
  return x + x;
}

#if PART == 1

__device__ float* where = &offset;

__global__ void compute(float* out, float x, int index) {
  introduce();
  out[0] = blend(x, twice(x)) + *where;
  store<<<1, 1>>>(out, index, operations[index % 2](x));  // LAUNCH
}

int main(int count, char**) {
  float* out = nullptr;
  float results[2] = {};
  const float half = 0.5f;
  cudaMalloc(&out, sizeof results);
  cudaMemset(out, 0, sizeof results);
  cudaMemcpyToSymbol(offset, &half, sizeof half);
  compute<<<1, 1>>>(out, 1.1f, count);
  const cudaError_t error = cudaMemcpy(results, out, sizeof results, cudaMemcpyDeviceToHost);
  printf("%s %a %a\n", cudaGetErrorName(error), results[0], results[1]);
}

#elif PART == 2

__device__ float offset = 100;

// Its bits tell whether the product was fused.
__device__ float blend(float a, float b) {
  introduce();
  return (a * b - 2.42f) * 1e6f;
}

#else

__device__ float cancel(float x) { return x * x - 1.21f; }
__device__ Operation operations[2] = {twice<float>, cancel};

__global__ void store(float* out, int index, float value) {
  introduce();
  out[index] = value;  // BUG, with an argument
}

#endif
