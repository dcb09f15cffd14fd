// Four warps put C in tensor memory and take D out, and a fifth multiplies. An argument leaves out one step.
// nvcc: -arch=compute_100a -code=sm_100a,compute_100a
#include <cuda_fp16.h>

#include <cmath>

#include "tcgen05.h"

enum Step {
  kNone,
  kProxyFence,
  kStoreWait,
  kFenceOfStores,
  kBarrier,
  kFenceOfProduct,
  kCommitWait,
  kFenceOfLoads,
  kLoadWait,
  kFenceOfLoaders,
  kLastBarrier,
  kLastFence,
  kLastCommitWait,
  kRelease
};
constexpr int kM = 128, kN = 16, kK = 16;

#ifndef LIBRARY
#define LIBRARY own
#endif
namespace LIBRARY {
struct Tag;
}

template <class = LIBRARY::Tag>
__global__ void product(const float* a, const float* b, const float* c, float* d, Step left_out) {
  __shared__ Operand<half, kM> left;
  __shared__ Operand<half, kN> right;
  __shared__ uint64_t done;
  const int t = threadIdx.x;
  if (t == 0) init(&done, 1);
  const uint32_t sums = allocate(32);
  const auto multiply = [&] {
    MULTIPLY("cta_group::1.kind::f16", sums, left.descriptor(), right.descriptor(),
             shape(kM, kN) | kSumsF32);  // PRODUCT
    commit(&done);
  };
  if (t < kM) {
    for (int k = 0; k < kK; ++k) left.at(t, k) = a[t * kK + k];  // LEFT
    for (int k = 0; k < kK && t < kN; ++k) right.at(t, k) = b[t * kK + k];
    if (left_out != kProxyFence) fence_proxy();
    __syncwarp();
    for (int n = 0; n < kN; ++n) store_cell(sums + own_lanes() + n, __float_as_uint(c[t * kN + n]));
    if (left_out != kStoreWait) await_stores();
    if (left_out != kFenceOfStores) fence_before();
  }
  if (left_out != kBarrier) __syncthreads();
  if (t == kM) {
    if (left_out != kFenceOfProduct) fence_after();
    multiply();
  } else if (t < kM) {
    if (left_out != kCommitWait) wait(&done, 0);
    if (left_out != kFenceOfLoads) fence_after();
    uint32_t row[kN];
    for (int n = 0; n < kN; ++n) row[n] = load_cell(sums + own_lanes() + n);
    if (left_out != kLoadWait) await_loads();
    for (int n = 0; n < kN; ++n) d[t * kN + n] = __uint_as_float(row[n]);
    if (left_out != kFenceOfLoaders) fence_before();
  }
  __syncwarp();
  // The next product of a longer kernel, which reuses the columns.
  if (left_out != kLastBarrier) __syncthreads();
  if (t == kM) {
    if (left_out != kLastFence) fence_after();
    multiply();
    if (left_out != kLastCommitWait) wait(&done, 1);
  }
  __syncwarp();
  if (left_out != kRelease) release(sums, 32);
}

int main(int count, char** words) {
  Random random;
  const auto some = [&](size_t size) {
    std::vector<float> values(size);
    for (float& value : values) value = random.between(-9, 9);
    return values;
  };
  std::vector<float> a = some(kM * kK), b = some(kN * kK), c = some(kM * kN);
  if (count > 2) a[37 * kK + 5] = std::atof(words[2]);
  const DeviceArray<float> d(kM * kN, 0);
  product<<<1, kM + 32>>>(DeviceArray(a), DeviceArray(b), DeviceArray(c), d,
                          Step(count > 1 ? std::atoi(words[1]) : 0));
  for (int i = 0; i < kM * kN * kK; ++i) c[i / kK] += a[i / kK / kN * kK + i % kK] * b[i % (kN * kK)];
  return verdict(d.read() == c);
}
