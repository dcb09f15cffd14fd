// Reaction rates in double precision: the math library's exp, log, pow and division.
#include "harness.h"
__host__ __device__ inline double react(double temperature) {
  double fuel = 1;
  for (int step = 0; step < 16; ++step) {
    const double rate = 40 * pow(temperature / 300, 0.7) * exp(-4500 / temperature) / (1 + log(1 + fuel));
    const double burnt = fuel * rate * 0.01 / (1 + rate * 0.01);
    fuel -= burnt, temperature += 400 * burnt / sqrt(1 + fuel);
  }
  return temperature;
}
__global__ void advance(double* temperature, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) temperature[i] = react(temperature[i]);
}
int main(int argc, char** argv) {
  const int n = sizeArgument(argc, argv, 100000);
  const std::vector<float> start = randomFloats(n, 600, 1500, 1);
  std::vector<double> expected(start.begin(), start.end());
  double* device = upload(expected);
  const double kernel = kernelSeconds([&] { advance<<<(n + 127) / 128, 128>>>(device, n); });
  const double native = seconds([&] {
    for (double& t : expected) t = react(t);
  });
  return report("chemistry", n, kernel, native, download(device, n), expected, 1e-12);
}
