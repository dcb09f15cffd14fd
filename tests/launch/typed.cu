// A kernel whose mangled name tells launch_test.py's arguments apart.
#include <cuda_fp16.h>

struct Pair {
  float first, second;
};

template <class T, int kWidth>
__global__ void typed(const T* __restrict__, unsigned long long*, float4*, __half*, char*, Pair*, int,
                      double) {}

template __global__ void typed<float, 2>(const float*, unsigned long long*, float4*, __half*, char*, Pair*,
                                         int, double);
