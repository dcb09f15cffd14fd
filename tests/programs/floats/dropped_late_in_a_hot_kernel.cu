// says: NaNs were born and dropped at 2 lines (--dropped-nans lists them)
// The second line has its only NaN when compiled code has long been dropping those of the first.
#include "../device_array.h"

__global__ void clamp(const float* x, float* out) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  const float root = fmaxf(sqrtf(x[i] - 2), 0);
  const float ratio = fmaxf(x[i] / x[i], 0);
  out[i] = root + ratio;
}

int main() {
  std::vector<float> values(1 << 18, 1);
  DeviceArray<float> ones(values), out(values);
  values.back() = 0;
  DeviceArray<float> with_zero(values);
  for (int i = 0; i < 8; ++i) clamp<<<1024, 256>>>(ones, out);
  clamp<<<1024, 256>>>(with_zero, out);
  return verdict(out.read().back() == 0);
}
