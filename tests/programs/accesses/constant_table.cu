// expect: out-of-bounds
// says: the constant 'weights' (20 bytes)
#include "../device_array.h"

__constant__ float weights[5] = {1, 2, 3, 2, 1};
__constant__ float next_door[4] = {9, 9, 9, 9};

__global__ void blur(float* out, int taps) {
  float sum = next_door[threadIdx.x];
  for (int i = 0; i < taps; ++i) sum += weights[i];  // FAULT
  out[threadIdx.x] = sum;
}

int main() {
  DeviceArray<float> out(1, 0.0f);
#ifdef FIXED
  blur<<<1, 1>>>(out, 5);
#else
  blur<<<1, 1>>>(out, 6);
#endif
  return verdict(out.read()[0] == 18);
}
