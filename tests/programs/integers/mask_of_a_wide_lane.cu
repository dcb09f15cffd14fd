// expect: integer
// findings: 1
// says: a 32-bit value, 0x1, is shifted by 32: the GPU gives 0x0, where an x86 CPU gives 0x1
#include "../device_array.h"

__global__ void masks(unsigned long* out) {
#ifdef FIXED
  out[threadIdx.x] = 1UL << threadIdx.x;
#else
  out[threadIdx.x] = 1U << threadIdx.x;  // FAULT
#endif
}

int main() {
  DeviceArray<unsigned long> out(64, 0);
  masks<<<1, 64>>>(out);
  return verdict(out.read()[40] == 1UL << 40);
}
