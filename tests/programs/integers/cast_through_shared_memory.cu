// expect: integer
// findings: 1
// says: is cast to int, and does not fit: the GPU gives 2147483647, where an x86 CPU gives -2147483648
#include "../device_array.h"

__global__ void fixed_point(const double* x, float* out) {
  __shared__ long ticks[32];
#ifdef FIXED
  ticks[threadIdx.x] = static_cast<long>(x[threadIdx.x] * 1e6);
#else
  ticks[threadIdx.x] = static_cast<int>(x[threadIdx.x] * 1e6);  // FAULT
#endif
  __syncthreads();
  out[threadIdx.x] = ticks[31 - threadIdx.x] * 1e-6f;
}

int main() {
  DeviceArray<double> x(32, 3000);
  DeviceArray<float> out(32, 0);
  fixed_point<<<1, 32>>>(x, out);
  return verdict(out.read()[0] == 3000);
}
