// Overflows that correct formulas absorb, and a running maximum that starts from -inf.
#include <cfloat>

#include "../device_array.h"

__global__ void activations(float* x, double* wide) {
  const float v = x[threadIdx.x];
  const float gelu = 0.5f * v * (1 + tanhf(0.79788f * (v + 0.044715f * v * v * v)));
  x[threadIdx.x] = gelu + 1 - 2 / (expf(2 * v) + 1) + expf(-FLT_MAX * fabsf(v)) + erff(v);
  const double w = wide[threadIdx.x];
  wide[threadIdx.x] = w / (1 + exp(-w)) + 1 / cosh(w) + 1 / (exp10(w) + 1) + 1 / (1 + pow(2.5, w));
}

__global__ void online_softmax(const float* scores, float* out, int n) {
  float top = -INFINITY, sum = 0, best = INFINITY;
  for (int j = 0; j < n; ++j) {
    const float score = j <= threadIdx.x ? scores[j] : -INFINITY, next = fmaxf(top, score);
    sum = sum * expf(top - next) + expf(score - next);
    top = next;
  }
  for (int j = 0; j < n; ++j) best = scores[j] == 7 ? fminf(best, powf(scores[j], 1.5f)) : best;
  out[threadIdx.x] = top + logf(sum);
  out[n + threadIdx.x] = best;
}

int main() {
  DeviceArray<float> x({-1000.0f, -100.0f, -88.5f, 0.0f, 89.0f, 100.0f, 1000.0f}), scores(8, 1.0f),
      out(16, 0.0f);
  DeviceArray<double> wide({-1000, -720, -709.9, 0, 709.9, 720, 1000});
  activations<<<1, 7>>>(x, wide);
  online_softmax<<<1, 8>>>(scores, out, 8);
  return verdict(x.read()[6] == 1002 && out.read()[0] == 1);
}
