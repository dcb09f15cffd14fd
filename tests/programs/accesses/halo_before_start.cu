// expect: out-of-bounds
// findings: 1
// says: element -1
// The zero that the stray load gives goes on to make a NaN, which is no second bug.
#include "../device_array.h"

__global__ void growth(const float* x, float* out) {
  int i = threadIdx.x;
#ifdef FIXED
  if (i == 0) return;
#endif
  float previous = x[i - 1];  // FAULT
  out[i] = previous / previous;
}

int main() {
  DeviceArray<float> x(32, 1.0f), out(32, 0.0f);
  growth<<<1, 32>>>(x, out);
  return verdict(true);
}
