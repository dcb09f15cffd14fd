// Each kind of tcgen05.mma on small numbers, whose sums are exact.
// nvcc: -arch=compute_100a -code=sm_100a,compute_100a
#include <cuda_bf16.h>
#include <cuda_fp4.h>
#include <cuda_fp8.h>

#include <cmath>

#include "tcgen05.h"

enum Form {
  kHalves,
  kHalfRows,
  kNegatedBf16,
  kFromTensorMemory,
  kCopied,
  kTf32,
  kBytes,
  kFp8,
  kScaledFp8,
  kScaledFp4,
  kPair
};
constexpr int kN = 32;

__host__ __device__ float a_at(int m, int k) { return (m * 5 + k * 3 + m / 7 + k / 5) % 7 - 3; }
__host__ __device__ float b_at(int n, int k) { return (n * 3 + k + n / 5 + k / 9) % 5 - 2; }
__host__ __device__ int scale_at(int outer, int part) { return (outer + outer / 32 + part) % 3 - 1; }

struct TwoFp4 {
  uint8_t bits;
};

template <class T, int kRows>
__device__ void fill(Operand<T, kRows>& operand, int first, float (*value)(int, int)) {
  for (int k = 0; k < 2 * operand.kRun && threadIdx.x < kRows; ++k) {
    const int row = first + threadIdx.x;
    if constexpr (std::is_same_v<T, TwoFp4>) {
      operand.at(threadIdx.x, k) = {
          __nv_cvt_float2_to_fp4x2({value(row, 2 * k), value(row, 2 * k + 1)}, __NV_E2M1, cudaRoundNearest)};
    } else {
      operand.at(threadIdx.x, k) = T(value(row, k));
    }
  }
  fence_proxy();
}

// Every quarter of the lanes has all the scales: those of 32 rows in a column.
__device__ void store_scales(uint32_t address) {
  for (int column = 0; column < 4; ++column) {
    uint32_t cell = 0;
    for (int part = 0; part < 4; ++part)
      cell |= 127 + scale_at(32 * column + threadIdx.x % 32, part) << 8 * part;
    store_cell(address + own_lanes() + column, cell);
  }
}

#define SCALED(form, descriptor)                                            \
  PTX("{ .reg .pred p; setp.eq.u32 p, 0, 0; tcgen05.mma.cta_group::1." form \
      " [%0], %1, %2, %3, [%4], [%4], p; }"                                 \
      :                                                                     \
      : "r"(sums), "l"(a), "l"(b), "r"(descriptor), "r"(extra))

template <Form kForm, class A, class B = A>
__global__ void product(float* d) {
  __shared__ Operand<A, 128> left;
  __shared__ Operand<B, kN> right;
  __shared__ uint64_t done;
  if (threadIdx.x == 0) init(&done, 1);
  fill(left, 0, a_at);
  fill(right, 0, b_at);
  const uint32_t sums = allocate(64), extra = sums + kN;
  for (int n = 0; n < kN; ++n) store_cell(sums + own_lanes() + n, kForm == kBytes ? 1 : __float_as_uint(1));
  if (kForm == kScaledFp8 || kForm == kScaledFp4) store_scales(extra);
  for (int k = 0; k < 16 && kForm == kFromTensorMemory; k += 2)
    store_cell(extra + own_lanes() + k / 2, reinterpret_cast<uint32_t&>(left.at(threadIdx.x, k)));
  await_stores();
  sync_fenced();
  if (threadIdx.x == 0) {
    const uint64_t a = left.descriptor(), b = right.descriptor();
    constexpr uint32_t kUsual = shape(128, kN) | kSumsF32, kScaled = shape(128, kN) | 1 << 23;
    if (kForm == kHalves) MULTIPLY("cta_group::1.kind::f16", sums, a, b, kUsual);
    if (kForm == kHalfRows) MULTIPLY("cta_group::1.kind::f16", sums, a, b, shape(64, kN) | kSumsF32);
    if (kForm == kNegatedBf16)
      MULTIPLY("cta_group::1.kind::f16", sums, a, b, kUsual | 1 << 7 | 1 << 10 | 1 << 13);
    if (kForm == kTf32) MULTIPLY("cta_group::1.kind::tf32", sums, a, b, kUsual | 2 << 7 | 2 << 10);
    if (kForm == kBytes)
      MULTIPLY("cta_group::1.kind::i8", sums, a, b, shape(128, kN) | 2 << 4 | 1 << 7 | 1 << 10);
    if (kForm == kFp8) MULTIPLY("cta_group::1.kind::f8f6f4", sums, a, b, kUsual | 1 << 10);
    if (kForm == kScaledFp8) SCALED("kind::mxf8f6f4.block_scale.scale_vec::1X", kScaled | 1 << 4 | 1 << 29);
    if (kForm == kScaledFp4) SCALED("kind::mxf4.block_scale.scale_vec::2X", kScaled | 1 << 7 | 1 << 10);
    if (kForm == kCopied) PTX("tcgen05.cp.cta_group::1.128x256b [%0], %1;" : : "r"(extra), "l"(a));
    if (kForm == kCopied || kForm == kFromTensorMemory) {
      PTX("{ .reg .pred p; setp.eq.u32 p, 0, 0; tcgen05.mma.cta_group::1.kind::f16 [%0], [%1], %2, %3, p; }"
          :
          : "r"(sums), "r"(extra), "l"(b), "r"(kUsual));
    }
    commit(&done);
  }
  wait(&done, 0);
  __syncwarp();
  fence_after();
  for (int n = 0; n < kN; ++n) {
    const uint32_t cell = load_cell(sums + own_lanes() + n);
    await_loads();
    d[threadIdx.x * kN + n] = kForm == kBytes ? int(cell) : __uint_as_float(cell);
  }
  release(sums, 64);
}

// Each block has half of the rows of A and D, and half of B.
__global__ void __cluster_dims__(2) pair(float* d) {
  __shared__ Operand<half, 128> left;
  __shared__ Operand<half, kN / 2> right;
  __shared__ uint64_t done;
  __shared__ uint32_t sums;
  if (threadIdx.x == 0) init(&done, 1);
  fill(left, 128 * blockIdx.x, a_at);
  fill(right, kN / 2 * blockIdx.x, b_at);
  __syncwarp();
  if (threadIdx.x < 32)
    PTX("tcgen05.alloc.cta_group::2.sync.aligned.shared::cta.b32 [%0], 32;" : : "r"(shared(&sums)));
  sync_cluster();
  if (blockIdx.x == 0 && threadIdx.x == 0) {
    PTX("{ .reg .pred p; setp.ne.u32 p, 0, 0; tcgen05.mma.cta_group::2.kind::f16 [%0], %1, %2, %3, p; }"
        "tcgen05.commit.cta_group::2.mbarrier::arrive::one.shared::cluster.multicast::cluster.b64 [%4], %5;"
        :
        : "r"(sums), "l"(left.descriptor()), "l"(right.descriptor()), "r"(shape(256, kN) | kSumsF32),
          "r"(shared(&done)), "h"(uint16_t{3}));
  }
  wait(&done, 0);
  __syncwarp();
  fence_after();
  for (int n = 0; n < kN; ++n) {
    const uint32_t cell = load_cell(sums + own_lanes() + n);
    await_loads();
    d[(128 * blockIdx.x + threadIdx.x) * kN + n] = __uint_as_float(cell) + 1;
  }
  sync_cluster();
  if (threadIdx.x < 32) PTX("tcgen05.dealloc.cta_group::2.sync.aligned.b32 %0, 32;" : : "r"(sums));
}

bool is_right(Form form, void (*kernel)(float*), int depth) {
  const int blocks = form == kPair ? 2 : 1;
  std::vector<float> wanted(blocks * 128 * kN, 1);
  const DeviceArray<float> d(wanted.size(), 0);
  kernel<<<blocks, 128>>>(d);
  for (size_t i = 0; i < wanted.size(); ++i) {
    const int lane = i / kN, n = i % kN;
    // Of 64 rows, each quarter of the lanes has 16.
    const int m = form == kHalfRows ? lane / 32 * 16 + lane % 32 : lane;
    for (int k = 0; k < depth && (form != kHalfRows || lane % 32 < 16); ++k) {
      const int part = form == kScaledFp8 ? 1 : k / 32;
      const int exponent =
          form == kScaledFp8 || form == kScaledFp4 ? scale_at(m, part) + scale_at(n, part) : 0;
      wanted[i] += std::ldexp(a_at(m, k) * b_at(n, k), exponent) * (form == kNegatedBf16 ? -1 : 1);
    }
  }
  const bool right = d.read() == wanted;
  if (!right) std::printf("form %d is wrong\n", form);
  return right;
}
#define IS_RIGHT(depth, form, ...) is_right(form, product<form, __VA_ARGS__>, depth)

int main() {
  return verdict(IS_RIGHT(16, kHalves, half) & IS_RIGHT(16, kHalfRows, half) &
                 IS_RIGHT(16, kNegatedBf16, nv_bfloat16) & IS_RIGHT(16, kFromTensorMemory, half) &
                 IS_RIGHT(16, kCopied, half) & IS_RIGHT(8, kTf32, float) & IS_RIGHT(32, kBytes, int8_t) &
                 IS_RIGHT(32, kFp8, __nv_fp8_e4m3, __nv_fp8_e5m2) & IS_RIGHT(32, kScaledFp8, __nv_fp8_e4m3) &
                 IS_RIGHT(64, kScaledFp4, TwoFp4) & is_right(kPair, pair, 16));
}
