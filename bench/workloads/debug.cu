// A debug build of ordinary C++: small functions, structs and references, none of them inlined.
// nvcc: -G
#include "harness.h"
#define BOTH __host__ __device__ inline
struct Vec {
  float x, y, z;
};
BOTH Vec operator+(const Vec& a, const Vec& b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
BOTH Vec operator*(const Vec& a, float s) { return {a.x * s, a.y * s, a.z * s}; }
BOTH Vec cross(const Vec& a, const Vec& b) {
  return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}
BOTH Vec orbit(Vec position) {
  Vec velocity = {1, 0, 0.1f};
  for (int step = 0; step < 50; ++step) {
    velocity = velocity + cross(velocity, Vec{0, 0.1f * position.x, 1}) * 0.01f;
    position = position + velocity * 0.01f;
  }
  return position;
}
__global__ void push(Vec* positions, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) positions[i] = orbit(positions[i]);
}
int main(int argc, char** argv) {
  const int n = sizeArgument(argc, argv, 40000);
  std::vector<float> expected = randomFloats(3 * n, -1, 1, 1);
  float* device = upload(expected);
  const double kernel = kernelSeconds([&] { push<<<(n + 127) / 128, 128>>>((Vec*)device, n); });
  const double native = seconds([&] {
    for (Vec* p = (Vec*)expected.data(); p != (Vec*)expected.data() + n; ++p) *p = orbit(*p);
  });
  return report("debug", n, kernel, native, download(device, expected.size()), expected, 1e-5);
}
