// Missing values are NaNs, which the kernel leaves out or only copies. The indices of -1 look like NaNs too.
#include <cmath>

#include "../device_array.h"

__global__ void scale(const float* x, float* scaled, float* copy, int* found) {
  const float twice = 2 * x[threadIdx.x];
  scaled[threadIdx.x] = fmaxf(twice, 0);
  copy[threadIdx.x] = x[threadIdx.x];
  found[threadIdx.x] = twice > 0 ? threadIdx.x : -1;
}

int main() {
  DeviceArray<float> x{1, NAN}, scaled(2, 0), copy(2, 0);
  DeviceArray<int> found(2, 0);
  scale<<<1, 2>>>(x, scaled, copy, found);
  return verdict(scaled.read()[1] == 0 && std::isnan(copy.read()[1]) && found.read()[1] == -1);
}
