// The forms of tcgen05.mma that serve convolutions, and its rarer layouts. A is in tensor memory.
// nvcc: -arch=compute_100a -code=sm_100a,compute_100a
#include <cuda_fp4.h>
#include <cuda_fp8.h>

#include <string>

#include "expect.h"
#include "tcgen05.h"

enum Form { kShifted, kMasked, kPaddedFp4, kSparseHalfRows };
constexpr int kN = 64, kSkipped = 2;

__host__ __device__ float a_at(int lane, int k) { return (lane * 5 + k * 3 + lane / 7 + k / 5) % 7 - 3; }
__host__ __device__ float b_at(int n, int k) { return (n * 3 + k + n / 5 + k / 9) % 5 - 2; }
// Which two of four it keeps.
__host__ __device__ uint32_t metadata_at(int lane, int group) { return (lane + group) % 3 == 0 ? 0x4 : 0xd; }

// Example 4 in the PTX ISA's "Zero-Column Mask Descriptor", and its masks from their lowest bits up.
constexpr uint64_t kMask = 0x0203'0283'0102'0100;
const std::string kZeros[] = {"1110000111000011", "1100001110000111", "0011100001110000", "0001110000111000"};

__global__ void product(Form form, float* d) {
  __shared__ Operand<__nv_fp8_e4m3, kN + 8> right[2];
  __shared__ uint64_t done;
  if (threadIdx.x == 0) init(&done, 1);
  const int n = threadIdx.x - (form == kMasked ? kSkipped : 0);
  for (int k = 0; k < 64 && n >= 0 && n < kN; ++k)
    right[k / 32].at(threadIdx.x, k % 32) = __nv_fp8_e4m3(b_at(n, k));
  fence_proxy();
  const uint32_t sums = allocate(128), a = sums + kN, metadata = a + 8;
  for (int column = 0; column < kN; ++column) store_cell(sums + own_lanes() + column, 0);
  for (int column = 0; column < 10; ++column) {
    uint32_t cell = 0;
    for (int i = 0; i < 8 && column >= 8; ++i)
      cell |= metadata_at(threadIdx.x, 8 * (column - 8) + i) << 4 * i;
    for (int i = 0; i < 4 && column < 8; ++i) {
      const float value = a_at(threadIdx.x, 4 * column + i);
      cell |= (form == kPaddedFp4 ? __nv_fp4_e2m1(value).__x << 2 : __nv_fp8_e4m3(value).__x) << 8 * i;
    }
    store_cell(a + own_lanes() + column, cell);
  }
  await_stores();
  sync_fenced();
  if (threadIdx.x == 0) {
#define PRODUCT(form, before, after, bits)                                                                   \
  PTX("{ .reg .pred p; setp.eq.u32 p, 0, 0; tcgen05.mma" form " [%0], [%1], %2, " before "%3, p" after "; }" \
      :                                                                                                      \
      : "r"(sums), "r"(a), "l"(right[0].descriptor()), "r"(bits | kSumsF32), "r"(metadata), "l"(kMask))
    for (int i = 0; i < 2 && form == kShifted; ++i)
      PRODUCT(".cta_group::1.kind::f8f6f4.ashift", "", "", shape(128, kN));
    if (form == kMasked) PRODUCT(".ws.cta_group::1.kind::f8f6f4", "", ", %5", shape(32, kN));
    if (form == kPaddedFp4) PRODUCT(".cta_group::1.kind::f8f6f4", "", "", shape(128, kN) | 5 << 7);
    if (form == kSparseHalfRows) PRODUCT(".sp.cta_group::1.kind::f8f6f4", "[%4], ", "", shape(64, kN) | 4);
    commit(&done);
  }
  wait(&done, 0);
  sync_fenced();
  for (int column = 0; column < kN; ++column) {
    const uint32_t cell = load_cell(sums + own_lanes() + column);
    await_loads();
    d[threadIdx.x * kN + column] = __uint_as_float(cell);
  }
  release(sums, 128);
}

float term(Form form, int lane, int column, int k) {
  const float a = a_at(lane, k);
  switch (form) {
    case kShifted: return (a + a_at(lane % 32 == 31 ? lane : lane + 1, k)) * b_at(column, k);
    case kMasked:  // each quarter of the lanes has a quarter of the columns
      return column < 16 && kZeros[lane / 32][column] == '0' ? a * b_at(lane / 32 * 16 + column, k) : 0;
    case kPaddedFp4: return a * b_at(column, k);
    default:
      return lane % 32 < 16 ? a * b_at(column, k / 2 * 4 + (metadata_at(lane, k / 2) >> k % 2 * 2 & 3)) : 0;
  }
}

int main() {
  for (const Form form : {kShifted, kMasked, kPaddedFp4, kSparseHalfRows}) {
    std::vector<float> wanted(128 * kN);
    for (size_t i = 0; i < wanted.size() * 32; ++i)
      wanted[i / 32] += term(form, i / 32 / kN, i / 32 % kN, i % 32);
    const DeviceArray<float> d(wanted.size(), 1);
    product<<<1, 128>>>(form, d);
    expect(("form " + std::to_string(form)).c_str(), d, wanted);
  }
  return verdict(all_right);
}
