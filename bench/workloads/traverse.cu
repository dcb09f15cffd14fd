// Nearest neighbours in a k-d tree: a stack in local memory, gathers, and lanes that part ways.
#include <algorithm>
#include "harness.h"
__host__ __device__ inline float nearest(const float2* tree, int count, float2 at) {
  struct Range {
    int low, high, axis;
    float gap;
  } stack[32];
  float best = 1e30f;
  int depth = 0;
  stack[depth++] = {0, count, 0, 0};
  while (depth) {
    const Range r = stack[--depth];
    if (r.low >= r.high || r.gap >= best) continue;
    const int middle = (r.low + r.high) / 2;
    const float dx = at.x - tree[middle].x, dy = at.y - tree[middle].y, side = r.axis ? dy : dx;
    if (dx * dx + dy * dy < best) best = dx * dx + dy * dy;
    stack[depth++] = {side < 0 ? middle + 1 : r.low, side < 0 ? r.high : middle, !r.axis, side * side};
    stack[depth++] = {side < 0 ? r.low : middle + 1, side < 0 ? middle : r.high, !r.axis, 0};
  }
  return best;
}
__global__ void search(const float2* tree, int count, const float2* queries, float* out, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = nearest(tree, count, queries[i]);
}
void build(float2* first, float2* last, int axis) {
  if (last - first < 2) return;
  float2* middle = first + (last - first) / 2;
  std::stable_sort(first, last, [=](float2 a, float2 b) { return axis ? a.y < b.y : a.x < b.x; });
  build(first, middle, !axis), build(middle + 1, last, !axis);
}
int main(int argc, char** argv) {
  const int n = sizeArgument(argc, argv, 150000), count = 20000;
  std::vector<float> tree = randomFloats(2 * count, 0, 1, 1), queries = randomFloats(2 * n, 0, 1, 2),
                     expected(n);
  build((float2*)tree.data(), (float2*)tree.data() + count, 0);
  float *t = upload(tree), *q = upload(queries), *out = upload(expected);
  const double kernel =
      kernelSeconds([&] { search<<<(n + 127) / 128, 128>>>((float2*)t, count, (float2*)q, out, n); });
  const double native = seconds([&] {
    for (int i = 0; i < n; ++i)
      expected[i] = nearest((float2*)tree.data(), count, ((float2*)queries.data())[i]);
  });
  return report("traverse", n, kernel, native, download(out, n), expected, 1e-5);
}
