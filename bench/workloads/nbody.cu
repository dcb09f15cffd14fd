// Fused multiply-add and an approximate reciprocal square root: all-pairs gravity.
#include "harness.h"

__global__ void gravity(const float4* body, float* force, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  float4 me = body[i];
  float fx = 0, fy = 0, fz = 0;
  for (int j = 0; j < n; ++j) {
    float4 other = body[j];
    float dx = other.x - me.x, dy = other.y - me.y, dz = other.z - me.z;
    float inverse = rsqrtf(dx * dx + dy * dy + dz * dz + 0.01f);
    float pull = other.w * inverse * inverse * inverse;
    fx += dx * pull, fy += dy * pull, fz += dz * pull;
  }
  force[3 * i] = fx, force[3 * i + 1] = fy, force[3 * i + 2] = fz;
}

int main(int argc, char** argv) {
  const int n = sizeArgument(argc, argv, 6144);
  auto body = randomFloats(4 * size_t(n), 0, 4, 1);
  std::vector<float> force(3 * size_t(n));
  float *dbody = upload(body), *dforce = upload(force);
  double kernel =
      kernelSeconds([&] { gravity<<<(n + 127) / 128, 128>>>(reinterpret_cast<float4*>(dbody), dforce, n); });
  double native = seconds([&] {
    for (int i = 0; i < n; ++i) {
      float fx = 0, fy = 0, fz = 0;
      for (int j = 0; j < n; ++j) {
        float dx = body[4 * j] - body[4 * i], dy = body[4 * j + 1] - body[4 * i + 1],
              dz = body[4 * j + 2] - body[4 * i + 2];
        float inverse = 1.0f / std::sqrt(dx * dx + dy * dy + dz * dz + 0.01f);
        float pull = body[4 * j + 3] * inverse * inverse * inverse;
        fx += dx * pull, fy += dy * pull, fz += dz * pull;
      }
      force[3 * i] = fx, force[3 * i + 1] = fy, force[3 * i + 2] = fz;
    }
  });
  return report("nbody", n, kernel, native, download(dforce, force.size()), force, 1e-4);
}
