// expect: nan
// findings: 1
// ptxemu: --dropped-nans
// says: warning: NaN is born: 0 / 0, and is dropped
// The math library drops NaNs of its own, at the edges of its domains.
#include "../device_array.h"

__global__ void clamp(const float* x, float* out) {
  out[0] = acosf(x[1]) + cbrtf(x[0]);
  out[1] = fmaxf(x[0] / x[2], 0);  // FAULT
}

int main() {
  DeviceArray<float> x{0, 1, 0}, out(2, 1);
  clamp<<<1, 1>>>(x, out);
  return verdict(out.read()[1] == 0);
}
