// The narrow and block-scaled forms of mma.sync on small numbers, whose sums are exact.
// nvcc: -arch=compute_120a -code=sm_120a,compute_120a
#include <cuda_fp4.h>
#include <cuda_fp6.h>
#include <cuda_fp8.h>

#include <cmath>

#include "../hopper/hopper.h"

enum Form { kMixed, kMxFp8, kNvFp4 };

__host__ __device__ float a_at(int m, int k) { return (m * 5 + k * 3 + m / 7 + k / 5) % 7 - 3; }
__host__ __device__ float b_at(int n, int k) { return (n * 3 + k + n / 5 + k / 9) % 5 - 2; }
__host__ __device__ float scale_at(Form form, int outer, int part) {
  return form == kMixed ? 1 : form == kMxFp8 ? 1 << outer % 3 : 0.5f * (1 + (outer + part) % 3);
}

// The register that holds the `run`th group of elements of a row of A, or of a column of B.
__device__ uint32_t packed(Form form, bool of_a, int outer, int run) {
  const int count = form == kNvFp4 ? 8 : 4;
  uint32_t word = 0;
  for (int i = 0; i < count; ++i) {
    const float x = (of_a ? a_at : b_at)(outer, run * count + i);
    const uint32_t fp4 = __nv_cvt_float_to_fp4(x, __NV_E2M1, cudaRoundNearest);
    const uint32_t bits = form == kNvFp4   ? fp4
                          : form == kMxFp8 ? __nv_fp8_e4m3(x).__x
                          : of_a           ? fp4 << 2
                                           : __nv_cvt_float_to_fp6(x, __NV_E3M2, cudaRoundNearest);
    word |= bits << i * 32 / count;
  }
  return word;
}

__device__ uint32_t scales(Form form, int outer) {
  uint32_t word = 0;
  for (int part = 0; part < 4; ++part) {
    const float x = scale_at(form, outer, part);
    word |= (form == kNvFp4 ? __nv_fp8_e4m3(x).__x : __float_as_uint(x) >> 23) << 8 * part;
  }
  return word;
}

#define MMA(form, more)                                                                                   \
  asm("mma.sync.aligned." form " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3}" more ";" \
      : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])                                                    \
      : "r"(packed(kind, true, group, t)), "r"(packed(kind, true, group + 8, t)),                         \
        "r"(packed(kind, true, group, t + 4)), "r"(packed(kind, true, group + 8, t + 4)),                 \
        "r"(packed(kind, false, group, t)), "r"(packed(kind, false, group, t + 4)),                       \
        "r"(scales(kind, group + t % 2 * 8)), "r"(scales(kind, group)))
#define SCALES ", %10, {0, 0}, %11, {0, 0}"

__global__ void product(Form kind, float* out) {
  const int group = threadIdx.x / 4, t = threadIdx.x % 4;
  float d[4] = {1, 1, 1, 1};
  if (kind == kMixed) MMA("m16n8k32.row.col.kind::f8f6f4.f32.e2m1.e3m2.f32", "");
  if (kind == kMxFp8)
    MMA("m16n8k32.row.col.kind::mxf8f6f4.block_scale.scale_vec::1X.f32.e4m3.e4m3.f32.ue8m0", SCALES);
  if (kind == kNvFp4)
    MMA("m16n8k64.row.col.kind::mxf4nvf4.block_scale.scale_vec::4X.f32.e2m1.e2m1.f32.ue4m3", SCALES);
  for (int i = 0; i < 4; ++i) out[(group + i / 2 * 8) * 8 + 2 * t + i % 2] = d[i];
}

int main() {
  bool right = true;
  for (const Form form : {kMixed, kMxFp8, kNvFp4}) {
    const DeviceArray<float> d(16 * 8, 0);
    product<<<1, 32>>>(form, d);
    std::vector<float> wanted(16 * 8, 1);
    for (int i = 0; i < 16 * 8; ++i) {
      for (int k = 0; k < (form == kNvFp4 ? 64 : 32); ++k)
        wanted[i] +=
            a_at(i / 8, k) * scale_at(form, i / 8, k / 16) * b_at(i % 8, k) * scale_at(form, i % 8, k / 16);
    }
    right &= d.read() == wanted;
  }
  return verdict(right);
}
