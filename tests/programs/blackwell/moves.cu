// Shifts of tensor memory, the rarer copies into it, and the tensor copies that came with them.
// nvcc: -arch=compute_100a -code=sm_100a,compute_100a
#include <numeric>

#include "expect.h"
#include "tcgen05.h"

enum Move { kShift, kFourRows, kWidenFp4, kWidenFp6 };
constexpr int kColumns = 16, kFirst = 4;

__host__ __device__ uint32_t cell_at(int lane, int column) { return 1000 * lane + column; }
__host__ __device__ uint8_t byte_at(int row, int k) { return row * 37 + k * 101 + 5; }

__global__ void move(Move how, uint32_t* out) {
  __shared__ Operand<uint8_t, 128> source;
  __shared__ uint64_t done;
  if (threadIdx.x == 0) init(&done, 1);
  // Padding stays unwritten.
  for (int k = 0; k < 32; ++k) {
    if (k % 16 < (how == kWidenFp4 ? 8 : how == kWidenFp6 ? 12 : 16))
      source.at(threadIdx.x, k) = byte_at(threadIdx.x, k);
  }
  fence_proxy();
  const uint32_t start = allocate(32);
  for (int n = 0; n < kColumns; ++n) store_cell(start + own_lanes() + n, cell_at(threadIdx.x, n));
  await_stores();
  sync_fenced();
  if (threadIdx.x == 0) {
#define COPY(form) \
  PTX("tcgen05.cp.cta_group::1." form " [%0], %1;" : : "r"(start + kFirst), "l"(source.descriptor()))
    if (how == kShift) PTX("tcgen05.shift.cta_group::1.down [%0];" : : "r"(start + kFirst));
    if (how == kFourRows) COPY("4x256b");
    if (how == kWidenFp4) COPY("128x256b.b8x16.b4x16_p64");
    if (how == kWidenFp6) COPY("128x256b.b8x16.b6x16_p32");
    commit(&done);
  }
  wait(&done, 0);
  sync_fenced();
  for (int n = 0; n < kColumns; ++n) {
    const uint32_t cell = load_cell(start + own_lanes() + n);
    await_loads();
    out[threadIdx.x * kColumns + n] = cell;
  }
  release(start, 32);
}

// Byte `k` of a row, whose elements have `bits` in runs of 16 bytes.
uint32_t widened(int row, int k, int bits) {
  uint32_t element = 0;
  for (int i = 0; i < bits; ++i) {
    const int bit = k / 16 * 128 + k % 16 * bits + i;
    element |= (byte_at(row, bit / 8) >> bit % 8 & 1) << i;
  }
  return bits == 4 ? element << 2 : element;
}

uint32_t moved_cell(Move how, int lane, int n) {
  if (n < kFirst || n >= kFirst + 8 || (how == kFourRows && lane % 32 != 0)) return cell_at(lane, n);
  if (how == kShift) return cell_at(lane % 32 == 31 ? lane : lane + 1, n);
  uint32_t cell = 0;
  for (int i = 0; i < 4; ++i) {
    cell |= widened(how == kFourRows ? lane / 32 : lane, 4 * (n - kFirst) + i,
                    how == kWidenFp4   ? 4
                    : how == kWidenFp6 ? 6
                                       : 8)
            << 8 * i;
  }
  return cell;
}

void tensor_memory() {
  for (const Move how : {kShift, kFourRows, kWidenFp4, kWidenFp6}) {
    std::vector<uint32_t> wanted;
    for (int i = 0; i < 128 * kColumns; ++i) wanted.push_back(moved_cell(how, i / kColumns, i % kColumns));
    const DeviceArray<uint32_t> out(wanted.size(), 0);
    move<<<1, 128>>>(how, out);
    expect("a move in tensor memory", out, wanted);
  }
}

enum Load { kWide, kWide128, kTile };
constexpr int kWords = 32;  // in a row of shared memory

// Gives the first word of each row, or with kTile all of them as they lie.
__global__ void load(const __grid_constant__ CUtensorMap map, Load how, int rows, uint32_t* out) {
  __shared__ __align__(1024) uint32_t tile[136][kWords];
  __shared__ uint64_t full;
  init(&full, 1);
  arrive_expecting(&full, rows * sizeof tile[0]);
#define LOAD(form, operands)                                                                               \
  PTX("cp.async.bulk.tensor." form ".shared::cta.global.mbarrier::complete_tx::bytes [%0], [%1, " operands \
      ";"                                                                                                  \
      :                                                                                                    \
      : "r"(shared(tile)), "l"(&map), "r"(shared(&full)))
  if (how == kWide) LOAD("4d.im2col::w", "{0, 3, 1, 0}], [%2], {2, 1}");
  if (how == kWide128) LOAD("4d.im2col::w::128", "{0, 3, 1, 0}], [%2], {2, 1}");
  if (how == kTile) LOAD("2d", "{0, 0}], [%2]");
  wait(&full, 0);
  for (int i = 0; i < rows && how != kTile; ++i) out[i] = tile[i][i % 8 * 4];
  for (int i = 0; i < rows * kWords && how == kTile; ++i) out[i] = tile[i / kWords][i % kWords];
}

void wide_columns() {
  constexpr int kW = 9, kH = 2, kImages = 12, kHalo = 2;
  std::vector<uint32_t> numbers(kWords * kW * kH * kImages);
  std::iota(numbers.begin(), numbers.end(), 0);
  const DeviceArray<uint32_t> images(numbers);
  // With corners of -1 and 0 and an offset of 1, row 1 of each image gives its 9 pixels and a blank one.
  const auto pixel = [&](int i) -> uint32_t {
    const int w = (i + 4) % (kW + 1), image = (i + 4) / (kW + 1);
    return w < kW && image < kImages ? ((image * kH + 1) * kW + w) * kWords : 0;
  };
  for (const Load how : {kWide, kWide128}) {
    CUtensorMap map{};
    const cuuint64_t sizes[] = {kWords, kW, kH, kImages}, strides[] = {128, 128 * kW, 128 * kW * kH};
    const cuuint32_t steps[] = {1, 1, 1, 1};
    void* encode = nullptr;
    cudaGetDriverEntryPointByVersion("cuTensorMapEncodeIm2colWide", &encode, 12080, cudaEnableDefault);
    reinterpret_cast<decltype(&cuTensorMapEncodeIm2colWide)>(encode)(
        &map, CU_TENSOR_MAP_DATA_TYPE_UINT32, 4, images, sizes, strides, -1, 0, kWords, 20, steps, {},
        CUtensorMapIm2ColWideMode(how), CU_TENSOR_MAP_SWIZZLE_128B, {}, {});
    std::vector<uint32_t> wanted;
    for (int i = 0; i < (how == kWide ? 20 + kHalo : 128); ++i) wanted.push_back(pixel(i));
    for (int i = 0; i < 4 * kHalo && how == kWide128; ++i) wanted.push_back(pixel(32 * (i % 4 + 1) + i / 4));
    const DeviceArray<uint32_t> out(wanted.size(), 1);
    load<<<1, 1>>>(map, how, wanted.size(), out);
    expect("a wide column", out, wanted);
  }
}

CUtensorMap tiled(CUtensorMapDataType type, void* address, cuuint32_t width, cuuint32_t rows,
                  cuuint64_t stride, CUtensorMapSwizzle swizzle) {
  CUtensorMap map{};
  const cuuint64_t sizes[] = {width, rows};
  const cuuint32_t box[] = {width, rows}, steps[] = {1, 1};
  DRIVER(cuTensorMapEncodeTiled)(&map, type, 2, address, sizes, &stride, box, steps, {}, swizzle, {}, {});
  return map;
}

void flipped_swizzle() {
  std::vector<uint32_t> numbers(4 * kWords), wanted;
  std::iota(numbers.begin(), numbers.end(), 0);
  for (const uint32_t i : numbers) wanted.push_back(i ^ i / kWords * 8 ^ i / kWords % 2 * 2);
  const DeviceArray<uint32_t> table(numbers), out(numbers.size(), 1);
  load<<<1, 1>>>(tiled(CU_TENSOR_MAP_DATA_TYPE_UINT32, table, kWords, 4, 128,
                       CU_TENSOR_MAP_SWIZZLE_128B_ATOM_32B_FLIP_8B),
                 kTile, 4, out);
  expect("the swizzle that flips", out, wanted);
}

__global__ void store(const __grid_constant__ CUtensorMap map) {
  __shared__ __align__(1024) uint8_t row[128];
  for (int k = 0; k < 128; ++k) row[k] = byte_at(0, k);
  fence_proxy();
  PTX("cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%0, {0, 0}], [%1];"
      :
      : "l"(&map), "r"(shared(row)));
  await_bulk();
}

void packed_store() {
  std::vector<uint8_t> wanted(96);
  for (int bit = 0; bit < 96 * 8; ++bit) wanted[bit / 8] |= (byte_at(0, bit / 6) >> bit % 6 & 1) << bit % 8;
  const DeviceArray<uint8_t> out(wanted.size(), 0);
  store<<<1, 1>>>(tiled(CU_TENSOR_MAP_DATA_TYPE_16U6_ALIGN16B, out, 128, 1, 96, CU_TENSOR_MAP_SWIZZLE_128B));
  expect("a store of 6-bit elements", out, wanted);
}

int main() {
  tensor_memory();
  wide_columns();
  flipped_swizzle();
  packed_store();
  return verdict(all_right);
}
