// Link-time optimisation makes such a load of three neighbours.
// expect: out-of-bounds
#include "../device_array.h"

#define LOAD_FOUR "ld.v4.u32 {%0, %1, %2, %3}, [%4];"

__global__ void sum_last_three(int* out) {
  extern __shared__ __align__(16) int values[];
  for (int i = 0; i < 7; ++i) values[i] = i + 1;
  int4 v;
  const int* last = values + 4;
  asm volatile(LOAD_FOUR : "=r"(v.x), "=r"(v.y), "=r"(v.z), "=r"(v.w) : "l"(last) : "memory");  // FAULT
#ifdef FIXED
  v.w = 0;
#endif
  *out = v.x + v.y + v.z + v.w;
}

int main() {
  DeviceArray<int> out(1, 0);
  sum_last_three<<<1, 1, 7 * sizeof(int)>>>(out);
  return verdict(out.read()[0] == 5 + 6 + 7);
}
