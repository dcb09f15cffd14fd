// expect: uninitialized
// says: local memory
#include "../device_array.h"

__global__ void most_common(const int* digits, int* out, int n) {
#ifdef FIXED
  int counts[10] = {};
#else
  int counts[10];
#endif
  for (int i = 0; i < n; ++i) ++counts[digits[i]];  // FAULT
  out[0] = counts[digits[0]];
}

int main() {
  DeviceArray<int> digits({3, 1, 3, 3}), out(1, 0);
  most_common<<<1, 1>>>(digits, out, 4);
  return verdict(out.read()[0] == 3);
}
