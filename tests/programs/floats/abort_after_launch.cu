// expect: nan
// The program does not wait for its kernel.
#include "../device_array.h"

__global__ void ratio(float* x) {
  x[0] = x[0] / x[1];  // FAULT
}

int main() {
  DeviceArray<float> x(2, 0.0f);
  ratio<<<1, 1>>>(x);
  std::abort();
}
