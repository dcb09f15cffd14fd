// expect: nan
// says: acosf(1.5) is outside its domain
// says: acos(-1.25) is outside its domain
// says: log(-2) is outside its domain
// says: atanhf(4) is outside its domain
// says: powf(-2, 0.5) is outside its domain
// says: in expf(100)
// says: the square root of a negative number (-3)
#include "../device_array.h"

__global__ void each(const float* x, float* out) {
  out[0] = acosf(x[0] * 3);  // FAULT
  out[1] = acos(x[1] * 1.0);
  out[2] = log(x[2] * 1.0) + exp(x[2] * 1.0);
  out[3] = atanhf(x[3]);
  out[4] = powf(x[4], x[5]);
  out[5] = expf(x[6]);
  out[6] = sqrtf(x[7]) + expf(x[7]);
}

int main() {
  DeviceArray<float> x{0.5f, -1.25f, -2, 4, -2, 0.5f, 100, -3}, out(7, 0);
  each<<<1, 1>>>(x, out);
  return verdict(true);
}
