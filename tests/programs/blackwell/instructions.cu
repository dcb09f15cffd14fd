// What sm_100 adds outside the tensor cores. The host's side of CUDA's headers gives the conversions.
// nvcc: -arch=compute_100a -code=sm_100a,compute_100a
// ptxemu: --check out-of-bounds,use-after-free,misaligned,uninitialized,barrier,race
#include <cuda_fp4.h>
#include <cuda_fp6.h>
#include <cuda_fp8.h>

#include <cmath>
#include <cstring>
#include <numeric>

#include "expect.h"

__host__ __device__ uint64_t narrowed(float x) {
  const float2 pair{x, -0.3f * x};
  return __nv_cvt_float2_to_fp4x2(pair, __NV_E2M1, cudaRoundNearest) |
         uint64_t{__nv_cvt_float2_to_fp6x2(pair, __NV_E2M3, cudaRoundNearest)} << 8 |
         uint64_t{__nv_cvt_float2_to_fp6x2(pair, __NV_E3M2, cudaRoundNearest)} << 24 |
         uint64_t{__nv_cvt_float_to_e8m0(fabsf(x), __NV_SATFINITE, cudaRoundPosInf)} << 40 |
         uint64_t{__nv_cvt_float_to_e8m0(fabsf(x), __NV_NOSAT, cudaRoundZero)} << 48;
}

__host__ __device__ uint64_t widened(uint8_t bits) {
  return __nv_cvt_fp4x2_to_halfraw2(bits, __NV_E2M1).y |
         uint64_t{__nv_cvt_fp6_to_halfraw(bits % 64, __NV_E2M3).x} << 16 |
         uint64_t{__nv_cvt_fp6_to_halfraw(bits % 64, __NV_E3M2).x} << 32 |
         uint64_t{__nv_cvt_e8m0_to_bf16raw(bits).x} << 48;
}

__global__ void convert(const float* in, uint64_t* out) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  out[2 * i] = narrowed(in[i]);
  out[2 * i + 1] = widened(i);
}

void conversions() {
  std::vector<float> in{INFINITY, -INFINITY, -0.0f, 3e38f, 1e-40f, 6e-39f, 1e-38f, 1e9f};
  for (int i = 0; in.size() < 4096; ++i) in.push_back((i - 2048) / 64.0f);
  std::vector<uint64_t> wanted;
  for (size_t i = 0; i < in.size(); ++i) wanted.insert(wanted.end(), {narrowed(in[i]), widened(i)});
  const DeviceArray<uint64_t> out(wanted.size(), 0);
  convert<<<16, 256>>>(DeviceArray(in), out);
  expect("a conversion", out, wanted);
}

__global__ void calculate(const float* in, float* out) {
  float x[8];
  PTX("ld.global.v8.f32 {%0, %1, %2, %3, %4, %5, %6, %7}, [%8];"
      : "=f"(x[0]), "=f"(x[1]), "=f"(x[2]), "=f"(x[3]), "=f"(x[4]), "=f"(x[5]), "=f"(x[6]), "=f"(x[7])
      : "l"(in + 8 * threadIdx.x));
  const float2 fused = __ffma2_rn({x[0], x[1]}, {x[2], x[3]}, {x[4], x[5]});
  const float2 sum = __fadd2_rn(__fmul2_rn({x[0], x[1]}, {x[6], x[7]}), {x[2], x[3]});
  float most, least, mixed;
  uint32_t dithered;
  asm("max.f32 %0, %1, %2, %3;" : "=f"(most) : "f"(x[0]), "f"(x[1]), "f"(x[2]));
  asm("redux.sync.min.abs.f32 %0, %1, -1;" : "=f"(least) : "f"(x[0]));
  asm("{ .reg .b16 h; mov.b16 h, 0x3e00; add.rn.f32.f16 %0, h, %1; }" : "=f"(mixed) : "f"(x[0]));
  // A quarter of the way to the next bf16, so random bits from three quarters on round up.
  asm("cvt.rs.bf16x2.f32 %0, %1, %1, %2;" : "=r"(dithered) : "f"(1 + 0x1p-9f), "r"(threadIdx.x << 27));
  PTX("st.global.v8.f32 [%8], {%0, %1, %2, %3, %4, %5, %6, %7};"
      :
      : "f"(fused.x), "f"(fused.y), "f"(sum.x), "f"(sum.y), "f"(most), "f"(least), "f"(mixed),
        "f"(__uint_as_float(dithered & 0xffff'0000)), "l"(out + 8 * threadIdx.x));
}

void arithmetic() {
  Random random;
  std::vector<float> in(256), wanted;
  for (float& x : in) x = random.between(-9999, 9999) / 777.0f;
  float least = INFINITY;
  for (int lane = 0; lane < 32; ++lane) least = std::fmin(least, std::fabs(in[8 * lane]));
  for (int lane = 0; lane < 32; ++lane) {
    const float* x = &in[8 * lane];
    const volatile float products[] = {x[0] * x[6], x[1] * x[7]};
    wanted.insert(wanted.end(), {std::fma(x[0], x[2], x[4]), std::fma(x[1], x[3], x[5]), products[0] + x[2],
                                 products[1] + x[3], std::fmax(std::fmax(x[0], x[1]), x[2]), least,
                                 x[0] + 1.5f, lane < 24 ? 1 : 1 + 0x1p-7f});
  }
  const DeviceArray<float> out(wanted.size(), 0);
  calculate<<<1, 32>>>(DeviceArray(in), out);
  expect("arithmetic", out, wanted);
}

// Each number is a quarter of the way to the next, so the top two of its random bits must be set to round it
// up.
__global__ void dither(const uint32_t* random, uint32_t* out) {
  asm("cvt.rs.satfinite.e4m3x4.f32 %0, {%1, %1, %1, %1}, %2;"
      : "=r"(out[2 * threadIdx.x])
      : "f"(1 + 0x1p-5f), "r"(random[threadIdx.x]));
  asm("{ .reg .b16 h; cvt.rs.satfinite.e2m1x4.f32 h, {%1, %1, %1, %1}, %2; cvt.u32.u16 %0, h; }"
      : "=r"(out[2 * threadIdx.x + 1])
      : "f"(1.125f), "r"(random[threadIdx.x]));
}

void dithering() {
  const DeviceArray<uint32_t> random{0, 0xc000'0000, 0x3'0000, 0xc000, 0x3, 0xc0'0000, 0x300}, out(14, 0);
  dither<<<1, 7>>>(random, out);
  expect("stochastic rounding", out,
         {0x38383838, 0x2222, 0x38393838, 0x2322, 0x39383838, 0x2222, 0x38383839, 0x2222, 0x38383938, 0x2232,
          0x38383838, 0x2223, 0x38383838, 0x3222});
}

// A block does its own tile, and then those of the blocks that it cancels.
__global__ void steal_work(int* visits, int* most_tiles) {
  __shared__ __align__(16) uint32_t response[4];
  __shared__ uint64_t answered;
  init(&answered, 1);
  uint32_t tile = blockIdx.x, found = 1;
  for (int round = 0; found != 0; ++round) {
    ++visits[tile];
    atomicMax(most_tiles, round + 1);
    arrive_expecting(&answered, 16);
    PTX("clusterlaunchcontrol.try_cancel.async.shared::cta.mbarrier::complete_tx::bytes.b128 [%0], [%1];"
        :
        : "r"(shared(response)), "r"(shared(&answered)));
    wait(&answered, round % 2);
    PTX("{ .reg .b128 r; .reg .pred p; ld.shared.b128 r, [%2];"
        "clusterlaunchcontrol.query_cancel.is_canceled.pred.b128 p, r; selp.u32 %0, 1, 0, p;"
        "@p clusterlaunchcontrol.query_cancel.get_first_ctaid::x.b32.b128 %1, r; }"
        : "=r"(found), "+r"(tile)
        : "r"(shared(response)));
    fence_proxy();
  }
}

void launch_control() {
  const DeviceArray<int> visits(1000, 0), most_tiles{0};
  steal_work<<<1000, 1>>>(visits, most_tiles);
  expect("work stealing", visits, std::vector(1000, 1));
  all_right &= most_tiles.read()[0] > 1;
}

__global__ void gather(const __grid_constant__ CUtensorMap map, uint32_t* out) {
  __shared__ __align__(128) uint32_t rows[5][8];
  __shared__ uint64_t full;
  init(&full, 1);
  PTX("st.bulk.weak.shared::cta [%0], 32, 0;" : : "r"(shared(rows[4])));
  arrive_expecting(&full, 4 * 32);
  PTX("cp.async.bulk.tensor.2d.shared::cta.global.tile::gather4.mbarrier::complete_tx::bytes [%0], [%1, {4, "
      "9, 2, 99, 5}], [%2];"
      :
      : "r"(shared(rows)), "l"(&map), "r"(shared(&full)));
  wait(&full, 0);
  for (int i = 0; i < 40; ++i) out[i] = rows[i / 8][i % 8];
}

void copies() {
  std::vector<uint32_t> numbers(16 * 16), wanted;
  std::iota(numbers.begin(), numbers.end(), 0);
  const DeviceArray<uint32_t> table(numbers), out(40, 1);
  CUtensorMap map{};
  const cuuint64_t sizes[] = {16, 16}, stride = 64;
  const cuuint32_t box[] = {8, 1}, steps[] = {1, 1};
  DRIVER(cuTensorMapEncodeTiled)
  (&map, CU_TENSOR_MAP_DATA_TYPE_UINT32, 2, table, sizes, &stride, box, steps, {}, {}, {}, {});
  gather<<<1, 1>>>(map, out);
  for (const int row : {9, 2, 99, 5, 99}) {
    for (int column = 4; column < 12; ++column) wanted.push_back(row < 16 ? 16 * row + column : 0);
  }
  expect("a gather", out, wanted);
}

__global__ void send(uint32_t* words) {
  PTX("st.async.release.gpu.global.u32 [%0], 7; red.async.release.gpu.global.add.u32 [%0+4], 5;"
      :
      : "l"(words));
}

int main() {
  const DeviceArray<uint32_t> words{1, 1};
  send<<<1, 1>>>(words);
  expect("a signal", words, {7, 6});
  conversions();
  arithmetic();
  dithering();
  launch_control();
  copies();
  return verdict(all_right);
}
