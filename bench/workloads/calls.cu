// Ray marching through virtual functions: indirect calls, and arguments passed through memory.
#include <new>
#include "harness.h"
#define BOTH __host__ __device__
struct Shape {
  BOTH virtual float distance(const float3& p) const = 0;
};
struct Ball : Shape {
  float3 c;
  BOTH float distance(const float3& p) const override {
    return sqrtf((p.x - c.x) * (p.x - c.x) + (p.y - c.y) * (p.y - c.y) + (p.z - c.z) * (p.z - c.z)) - 0.4f;
  }
};
struct Wall : Shape {
  float3 c;
  BOTH float distance(const float3& p) const override { return 4 + c.z - p.z + 0.1f * c.x * p.x; }
};
struct Scene {
  alignas(8) char storage[6][sizeof(Ball)];
  Shape* shapes[6];
};
BOTH inline void fill(Scene* scene) {
  for (int i = 0; i < 6; ++i) {
    const float3 c = {i * 0.5f - 1.2f, (i % 3) * 0.6f - 0.6f, 2 + i * 0.1f};
    if (i % 3) {
      Ball* s = new (scene->storage[i]) Ball;
      s->c = c;
      scene->shapes[i] = s;
    } else {
      Wall* s = new (scene->storage[i]) Wall;
      s->c = c;
      scene->shapes[i] = s;
    }
  }
}
BOTH inline float march(const Scene* scene, int pixel, int side) {
  const float u = (pixel % side) / float(side) - 0.5f, v = (pixel / side) / float(side) - 0.5f;
  float t = 0;
  for (int step = 0; step < 16; ++step) {
    float gap = 10;
    for (const Shape* shape : scene->shapes) {
      const float d = shape->distance({u * t, v * t, t});
      gap = d < gap ? d : gap;
    }
    if (gap < 1e-3f) break;
    t += 0.8f * gap;
  }
  return t;
}
__global__ void setUp(Scene* scene) { fill(scene); }
__global__ void render(const Scene* scene, float* depth, int side) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < side * side) depth[i] = march(scene, i, side);
}
int main(int argc, char** argv) {
  const int side = sizeArgument(argc, argv, 480);
  std::vector<float> expected(side * side);
  std::vector<Scene> host(1);
  Scene* scene = upload(host);
  float* depth = upload(expected);
  fill(host.data());
  const double kernel = kernelSeconds([&] {
    setUp<<<1, 1>>>(scene);
    render<<<(side * side + 127) / 128, 128>>>(scene, depth, side);
  });
  const double native = seconds([&] {
    for (int i = 0; i < side * side; ++i) expected[i] = march(host.data(), i, side);
  });
  return report("calls", side, kernel, native, download(depth, expected.size()), expected, 1e-3);
}
