// Working out where an address came from must not disturb the thread, which goes on.
// expect: out-of-bounds
// findings: 1
// says: the address comes of 35, which is computed here
#include "../device_array.h"

struct __align__(8) Range {
  int begin, end;
};

__global__ void shift(const float* in, float* out, int* visits, Range range) {
  const int first = range.begin + threadIdx.x;  // CAUSE
#pragma unroll 1
  for (int i = first; i < range.end; i += blockDim.x) {
    out[i] = in[i + 1];  // FAULT
    visits[i] = threadIdx.x + 1;
  }
}

int main() {
  DeviceArray<float> in(36, 1), out(36, 0);
  DeviceArray<int> visits(36, 0);
  shift<<<1, 32>>>(in, out, visits, {4, 36});
  std::printf("%d\n", visits.read()[35]);
}
