// The device math library: Black-Scholes prices through logf, expf, sqrtf, erfcf and division.
#include "harness.h"

__host__ __device__ inline float callPrice(float spot, float strike, float years) {
  const float rate = 0.02f, volatility = 0.3f;
  float spread = volatility * sqrtf(years);
  float d1 = (logf(spot / strike) + (rate + 0.5f * volatility * volatility) * years) / spread,
        d2 = d1 - spread;
  return 0.5f * (spot * erfcf(-0.70710678f * d1) - strike * expf(-rate * years) * erfcf(-0.70710678f * d2));
}

__global__ void price(const float* spot, const float* strike, const float* years, float* call, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) call[i] = callPrice(spot[i], strike[i], years[i]);
}

int main(int argc, char** argv) {
  const int n = sizeArgument(argc, argv, 2000000);
  auto spot = randomFloats(n, 5, 30, 1), strike = randomFloats(n, 1, 100, 2),
       years = randomFloats(n, 0.25f, 10, 3);
  std::vector<float> call(n);
  float *dspot = upload(spot), *dstrike = upload(strike), *dyears = upload(years), *dcall = upload(call);
  double kernel = kernelSeconds([&] { price<<<(n + 255) / 256, 256>>>(dspot, dstrike, dyears, dcall, n); });
  double native = seconds([&] {
    for (int i = 0; i < n; ++i) call[i] = callPrice(spot[i], strike[i], years[i]);
  });
  return report("options", n, kernel, native, download(dcall, n), call, 1e-4);
}
