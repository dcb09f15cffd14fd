// expect: out-of-bounds
// says: the local memory of walk (32 bytes)
#include "../device_array.h"

__global__ void walk(const int* next, int* out) {
  int stack[8];
  int depth = 0;
  for (int node = 0; node >= 0; node = next[node]) stack[depth++] = node;  // FAULT
  *out = stack[depth / 2];
}

int main() {
#ifdef FIXED
  DeviceArray<int> next({1, 2, 3, 4, 5, 6, 7, -1});
#else
  DeviceArray<int> next({1, 2, 3, 4, 5, 6, 7, 8, -1});
#endif
  DeviceArray<int> out(1, 0);
  walk<<<1, 1>>>(next, out);
  return verdict(out.read()[0] == 4);
}
