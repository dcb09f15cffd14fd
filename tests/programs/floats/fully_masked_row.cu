// expect: nan
// says: inf - inf
// The -inf mask is deliberate, but a row that is all mask subtracts it from itself.
#include "../device_array.h"

__global__ void attend(const float* scores, const int* lengths, float* weights) {
  float score = threadIdx.x < lengths[blockIdx.x] ? scores[threadIdx.x] : -INFINITY;
  float top = score;
  for (int step = 16; step > 0; step /= 2) top = fmaxf(top, __shfl_xor_sync(~0u, top, step));
#ifdef FIXED
  if (top == -INFINITY) top = 0;
#endif
  float shifted = score - top;  // FAULT
  weights[blockIdx.x * 32 + threadIdx.x] = expf(shifted);
}

int main() {
  DeviceArray<float> scores(32, 0.5f), weights(96, 0.0f);
  DeviceArray<int> lengths({32, 5, 0});
  attend<<<3, 32>>>(scores, lengths, weights);
  return verdict(weights.read()[95] == 0);
}
