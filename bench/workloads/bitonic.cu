// A sorting network in shared memory: a barrier after every few instructions.
#include <algorithm>
#include "harness.h"
constexpr int kRun = 1024;
__host__ __device__ inline void order(float* keys, int pair, int span, int stride) {
  const int low = 2 * pair - (pair & (stride - 1));
  const float a = keys[low], b = keys[low + stride], least = a < b ? a : b, most = a < b ? b : a;
  keys[low] = low & span ? most : least, keys[low + stride] = low & span ? least : most;
}
__global__ void sortRuns(float* all) {
  __shared__ float keys[kRun];
  for (int i = threadIdx.x; i < kRun; i += blockDim.x) keys[i] = all[blockIdx.x * kRun + i];
  for (int span = 2; span <= kRun; span *= 2)
    for (int stride = span / 2; stride; stride /= 2) __syncthreads(), order(keys, threadIdx.x, span, stride);
  __syncthreads();
  for (int i = threadIdx.x; i < kRun; i += blockDim.x) all[blockIdx.x * kRun + i] = keys[i];
}
int main(int argc, char** argv) {
  const int runs = sizeArgument(argc, argv, 1200);
  std::vector<float> expected = randomFloats(size_t(runs) * kRun, -1, 1, 1);
  float* device = upload(expected);
  const double kernel = kernelSeconds([&] { sortRuns<<<runs, kRun / 2>>>(device); });
  const double native = seconds([&] {
    for (auto at = expected.begin(); at != expected.end(); at += kRun) std::sort(at, at + kRun);
  });
  return report("bitonic", runs, kernel, native, download(device, expected.size()), expected, 0);
}
