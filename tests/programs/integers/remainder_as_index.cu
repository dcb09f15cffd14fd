// expect: integer
// says: an integer is divided by zero (3 % 0)
// says: is used as an address here
#include "../device_array.h"

__global__ void pick(const float* table, const unsigned* sizes, float* out) {
  const unsigned size = sizes[threadIdx.x];  // CAUSE
#ifdef FIXED
  if (size == 0) return;
#endif
  out[threadIdx.x] = table[(threadIdx.x % size) & 7];  // FAULT
}

int main() {
  DeviceArray<float> table(8, 1), out(4, 1);
  DeviceArray<unsigned> sizes{1, 2, 3, 0};
  pick<<<1, 4>>>(table, sizes, out);
  return verdict(true);
}
