// The worst case for a warp-wide engine: one thread to a block, each scanning every point.
#include "harness.h"

constexpr int kBands = 16;

__host__ __device__ inline float bandEnergy(const float* xy, int n, int band) {
  float low = float(band) / kBands, high = float(band + 1) / kBands, energy = 0;
  for (int i = 0; i < n; ++i)
    if (xy[2 * i + 1] >= low && xy[2 * i + 1] < high)
      energy += xy[2 * i] * xy[2 * i] + xy[2 * i + 1] * xy[2 * i + 1];
  return energy;
}

__global__ void bands(const float* xy, float* energy, int n) {
  energy[blockIdx.x] = bandEnergy(xy, n, blockIdx.x);
}

int main(int argc, char** argv) {
  const int n = sizeArgument(argc, argv, 1000000);
  auto xy = randomFloats(2 * size_t(n), 0, 1, 1);
  std::vector<float> energy(kBands);
  float *dxy = upload(xy), *denergy = upload(energy);
  double kernel = kernelSeconds([&] { bands<<<kBands, 1>>>(dxy, denergy, n); });
  double native = seconds([&] {
    for (int band = 0; band < kBands; ++band) energy[band] = bandEnergy(xy.data(), n, band);
  });
  return report("bands", n, kernel, native, download(denergy, kBands), energy, 1e-4);
}
