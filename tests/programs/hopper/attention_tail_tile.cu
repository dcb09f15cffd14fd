// The rows of V past the last key are never copied. Their weights are zero, but 0 * garbage is garbage.
// expect: uninitialized
// findings: 1
// says: of the shared array 'v_tile'
// says: run it with a source size of 0
#include <cmath>

#include "hopper.h"

constexpr int kTile = 32;
constexpr int kHead = 32;
constexpr int kKeys = 50;

__global__ void attend(const float* q, const float* k, const float* v, float* out, int keys) {
  __shared__ __align__(16) float k_tile[2][kTile][kHead];
  __shared__ __align__(16) float v_tile[2][kTile][kHead];
  const auto fetch = [&](int tile) {
    for (int i = 4 * threadIdx.x; i < kTile * kHead; i += 4 * blockDim.x) {
      const int at = tile * kTile * kHead + i;
      const bool inside = at < keys * kHead;
      copy_async(k_tile[tile % 2][0] + i, k + at, inside ? 16 : 0);
#ifdef FIXED
      copy_async(v_tile[tile % 2][0] + i, v + at, inside ? 16 : 0);
#else
      PTX("{ .reg .pred p; setp.ne.u32 p, %2, 0; @p cp.async.cg.shared.global [%0], [%1], 16; }"
          :
          : "r"(shared(v_tile[tile % 2][0] + i)), "l"(v + at), "r"(+inside));
#endif
    }
    commit_copies();
  };

  float largest = -1e30f, total = 0, sum = 0;
  fetch(0);
  for (int tile = 0; tile * kTile < keys; ++tile) {
    fetch(tile + 1);
    await_copies<1>();
    __syncthreads();
    for (int key = 0; key < kTile; ++key) {
      float score = tile * kTile + key < keys ? 0 : -1e30f;
      for (int d = 0; d < kHead; ++d) score += q[blockIdx.x * kHead + d] * k_tile[tile % 2][key][d];
      const float scale = expf(largest - fmaxf(largest, score));
      largest = fmaxf(largest, score);
      const float weight = expf(score - largest);
      total = total * scale + weight;
      sum = sum * scale + weight * v_tile[tile % 2][key][threadIdx.x];  // FAULT
    }
    __syncthreads();
  }
  await_copies<0>();
  out[blockIdx.x * kHead + threadIdx.x] = sum / total;
}

int main() {
  const DeviceArray<float> q(4 * kHead, 0.5f), k(kKeys * kHead, 0.25f), v(kKeys * kHead, 2),
      out(4 * kHead, 0);
  attend<<<4, kHead>>>(q, k, v, out, kKeys);
  return verdict(std::fabs(out.read().back() - 2) < 1e-5f);
}
