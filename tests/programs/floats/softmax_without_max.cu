// expect: nan
// findings: 1
// says: inf / inf
// says: an exponential overflows
// A large logit overflows expf, and the normalisation divides one infinity by another.
#include "../device_array.h"

__global__ void softmax(float* x, int n) {
  float shift = 0;
#ifdef FIXED
  for (int i = 0; i < n; ++i) shift = fmaxf(shift, x[i]);
#endif
  float e = expf(x[threadIdx.x] - shift);  // CAUSE
  float sum = e;
  for (int step = 16; step > 0; step /= 2) sum += __shfl_xor_sync(~0u, sum, step);
  x[threadIdx.x] = e / sum;  // FAULT
}

int main() {
  std::vector<float> logits(32, 1.0f);
  logits[7] = 100.0f;
  DeviceArray<float> x(logits);
  softmax<<<1, 32>>>(x, 32);
  return verdict(x.read()[7] > 0.99f);
}
