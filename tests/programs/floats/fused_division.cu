// expect: nan
// nvcc: --use_fast_math
// says: 0 / 0
// ptxas fuses the division into the sum on the next line. The division is still to blame.
#include "../device_array.h"

__global__ void mean_plus_bias(float* x) {
  float count = x[1];  // CAUSE
#ifdef FIXED
  count = fmaxf(count, 1);
#endif
  float mean = x[0] / count;  // FAULT
  x[0] = mean + x[2];
}

int main() {
  DeviceArray<float> x({0.0f, 0.0f, 0.5f});
  mean_plus_bias<<<1, 1>>>(x);
  return verdict(x.read()[0] == 0.5f);
}
