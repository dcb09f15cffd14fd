// Infinities and NaNs that a correct program makes, or writes, on purpose.
#include <math_constants.h>

#include "../device_array.h"

__global__ void slabs(const float* direction, float* out) {
  float inverse = 1.0f / direction[threadIdx.x];
  float near = fminf(-inverse, inverse), far = fmaxf(-inverse, inverse);
  out[threadIdx.x] = fminf(far, 10.0f) - fmaxf(near, -10.0f);
}

__global__ void masks(const float* x, float* out, int length) {
  float v = x[threadIdx.x];
  out[threadIdx.x] = threadIdx.x < length ? expf(v) : -INFINITY;
  out[32 + threadIdx.x] = v > 0 ? logf(v) : -INFINITY;
  out[64 + threadIdx.x] = v == 0 ? -INFINITY : v;
  out[96 + threadIdx.x] = v < 0 ? CUDART_NAN_F : v;
}

__global__ void float_masks(const float* x, float* out) {
  float v = x[threadIdx.x], keep = x[1];
  out[threadIdx.x] = expf(v + (keep == 0 ? -INFINITY : 0.0f)) + expf(v == 0 ? -INFINITY : 2 * v);
  out[32 + threadIdx.x] = keep == 0 ? -INFINITY : logf(v + 2);
}

__global__ void nearest(const float* x, float* out, int length) {
  float best = INFINITY;
  for (int i = 0; i < length; ++i) best = fminf(best, expf(x[i]));
  out[0] = best;
}

__global__ void saturate(const float* x, float* out, double* wide) {
  float v = 900 * x[threadIdx.x];
  out[threadIdx.x] =
      tanhf(v) + 1 / coshf(v) + v / (1 + __expf(-v)) + 1 / (1 + powf(10, v)) + 1 / (1 + exp2f(v));
  wide[threadIdx.x] = 1 / (1 + exp(double(v))) + 1 / (1 + exp(double(v) * 0.8)) + tanh(double(v));
}

__global__ void repair(const float* x, float* out) {
  float q = x[threadIdx.x] / x[threadIdx.x];
  out[threadIdx.x] = isnan(q) ? 0 : q;
  out[64 + threadIdx.x] = isfinite(q) ? expf(q) : -INFINITY;
  out[32 + threadIdx.x] = fmaxf(sqrtf(x[threadIdx.x]), 0);
}

int main() {
  DeviceArray<float> x({-1.0f, 0.0f, 1.0f, 2.0f}), out(128, 0.0f);
  DeviceArray<double> wide(4, 0);
  slabs<<<1, 4>>>(x, out);
  masks<<<1, 4>>>(x, out, 2);
  float_masks<<<1, 4>>>(x, out);
  nearest<<<1, 1>>>(x, out, 0);
  saturate<<<1, 4>>>(x, out, wide);
  repair<<<1, 4>>>(x, out);
  return verdict(out.read()[1] == 0);
}
