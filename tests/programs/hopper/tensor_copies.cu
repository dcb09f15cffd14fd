// Random tensor maps, good and bad, and random copies with them. The output is an H200's.
// nvcc: -std=c++17 -arch=compute_90a -code=sm_90a,compute_90a
// ptxemu: --check out-of-bounds,misaligned,uninitialized,barrier
#include <algorithm>
#include <cstring>

#include "hopper.h"

constexpr int kTileWords = 2048;
constexpr int kTensorWords = 4096;
constexpr int kElementBytes[] = {1, 2, 4, 4, 8, 8, 2, 4, 8, 2, 4, 4, 4};

struct Shape {
  int encode(CUtensorMap* map, const void* address) const {
    static auto* tiled = DRIVER(cuTensorMapEncodeTiled);
    static auto* column = DRIVER(cuTensorMapEncodeIm2col);
    const auto with = [&](auto* function, auto... own) {
      return function(map, CUtensorMapDataType(type), rank, const_cast<void*>(address), sizes, strides,
                      own..., steps, CUtensorMapInterleave(interleave), CUtensorMapSwizzle(swizzle),
                      CUtensorMapL2promotion(promotion), CUtensorMapFloatOOBfill(fill));
    };
    return im2col ? with(column, lower, upper, box[0], pixels) : with(tiled, box);
  }

  int im2col = 0, type = 0, rank = 2, interleave = 0, swizzle = 0, promotion = 0, fill = 0;
  cuuint64_t sizes[6] = {}, strides[6] = {};
  cuuint32_t box[6] = {}, steps[6] = {1, 1, 1, 1, 1, 1}, pixels = 0;
  int lower[4] = {}, upper[4] = {};
};

enum Action { kLoad, kStore, kAdd, kMin, kMax, kInc, kDec, kAnd, kOr, kXor };

struct Copy {
  int action = kLoad, rank = 2, im2col = 0, shared_offset = 0, bytes = 0;
  int at[5] = {};
  uint16_t offsets[3] = {};
};

#define AT1 "[%1, {%2}]"
#define AT2 "[%1, {%2, %3}]"
#define AT3 "[%1, {%2, %3, %4}]"
#define AT4 "[%1, {%2, %3, %4, %5}]"
#define AT5 "[%1, {%2, %3, %4, %5, %6}]"
#define ISSUE(when, text)                                                                          \
  if (when)                                                                                        \
  PTX(text                                                                                         \
      :                                                                                            \
      : "r"(tile), "l"(map), "r"(c.at[0]), "r"(c.at[1]), "r"(c.at[2]), "r"(c.at[3]), "r"(c.at[4]), \
        "r"(shared(barrier)), "h"(c.offsets[0]), "h"(c.offsets[1]), "h"(c.offsets[2]))
#define BOTH_WAYS(n, is_im2col, load_mode, offsets, store_mode)                       \
  ISSUE(c.action == kLoad && c.rank == n && c.im2col == is_im2col,                    \
        "cp.async.bulk.prefetch.tensor." #n "d.L2.global" load_mode " " AT##n offsets \
        ";"                                                                           \
        "cp.async.bulk.tensor." #n "d.shared::cluster.global" load_mode               \
        ".mbarrier::complete_tx::bytes"                                               \
        " [%0], " AT##n ", [%7]" offsets ";");                                        \
  ISSUE(c.action == kStore && c.rank == n && c.im2col == is_im2col,                   \
        "cp.async.bulk.tensor." #n "d.global.shared::cta" store_mode ".bulk_group " AT##n ", [%0];")
#define REDUCE(which, name) \
  ISSUE(c.action == which,  \
        "cp.reduce.async.bulk.tensor.2d.global.shared::cta." name ".bulk_group " AT2 ", [%0];")

// Returns whether a load brought the bytes expected.
__device__ __noinline__ bool perform(const CUtensorMap* map, const Copy c, uint32_t tile, uint64_t* barrier) {
  init(barrier, 1);
  arrive_expecting(barrier, c.action == kLoad ? c.bytes : 0);
  BOTH_WAYS(1, 0, "", "", "");
  BOTH_WAYS(2, 0, "", "", "");
  BOTH_WAYS(3, 0, ".tile", "", ".tile");
  BOTH_WAYS(4, 0, "", "", "");
  BOTH_WAYS(5, 0, "", "", "");
  BOTH_WAYS(3, 1, ".im2col", ", {%8}", ".im2col_no_offs");
  BOTH_WAYS(4, 1, ".im2col", ", {%8, %9}", ".im2col_no_offs");
  BOTH_WAYS(5, 1, ".im2col", ", {%8, %9, %10}", ".im2col_no_offs");
  REDUCE(kAdd, "add");
  REDUCE(kMin, "min");
  REDUCE(kMax, "max");
  REDUCE(kInc, "inc");
  REDUCE(kDec, "dec");
  REDUCE(kAnd, "and");
  REDUCE(kOr, "or");
  REDUCE(kXor, "xor");
  await_bulk();
  for (const long long start = clock64(); clock64() - start < 2'000'000;) {
    if (try_wait(barrier, 0)) return true;
  }
  return false;
}

__global__ void copy(const __grid_constant__ CUtensorMap map, const CUtensorMap* elsewhere, Copy c,
                     uint32_t* words) {
  __shared__ __align__(1024) uint32_t tile[kTileWords];
  __shared__ uint64_t barrier;
  for (int i = threadIdx.x; i < kTileWords; i += blockDim.x) tile[i] = words[i];
  fence_proxy();
  __syncthreads();
  if (threadIdx.x == 0) {
    if (elsewhere != nullptr) PTX("fence.proxy.tensormap::generic.acquire.gpu [%0], 128;" : : "l"(elsewhere));
    if (!perform(elsewhere != nullptr ? elsewhere : &map, c, shared(tile) + c.shared_offset, &barrier))
      printf("rank %d, im2col %d: not %d bytes\n", c.rank, c.im2col, c.bytes);
  }
  __syncthreads();
  for (int i = threadIdx.x; i < kTileWords; i += blockDim.x) words[i] = tile[i];
}

// As Triton does: a 32 x 4 box of a 40 x 6 tensor of f16, swizzled.
__global__ void make_map(CUtensorMap* out, void* tensor) {
  __shared__ __align__(128) uint32_t map[32];
  map[threadIdx.x] = 0;
  __syncwarp();
#define REPLACE(field, bits, operands) \
  "tensormap.replace.tile." field ".shared::cta.b1024.b" #bits " [%0], " operands ";"
  if (threadIdx.x == 0) {
    PTX(REPLACE("global_address", 64, "%1") REPLACE("rank", 32, "1") REPLACE("box_dim", 32, "0, 32")
            REPLACE("box_dim", 32, "1, 4") REPLACE("global_dim", 32, "0, 40")
                REPLACE("global_dim", 32, "1, 6") REPLACE("global_stride", 64, "0, 96")
                    REPLACE("element_stride", 32, "0, 1") REPLACE("element_stride", 32, "1, 1")
                        REPLACE("elemtype", 32, "6") REPLACE("interleave_layout", 32, "0")
                            REPLACE("swizzle_mode", 32, "2") REPLACE("fill_mode", 32, "1")
        :
        : "r"(shared(map)), "l"(tensor));
  }
  __syncwarp();
  PTX("tensormap.cp_fenceproxy.global.shared::cta.tensormap::generic.release.gpu.sync.aligned [%0], [%1], "
      "128;"
      :
      : "l"(out), "r"(shared(map)));
}

Random chance;

// A small shape and a legal copy, or false.
bool choose(Shape& s, Copy& c) {
  const bool stores = c.action == kStore;
  c.im2col = s.im2col;
  s.type = chance.between(0, 12);
  c.rank = s.rank = chance.between(s.im2col || s.interleave ? 3 : 1, 5);
  s.swizzle = s.interleave == 2 ? 1 : chance.between(0, 3);
  s.promotion = chance.between(0, 3);
  s.fill = s.type >= 6 ? chance.between(0, 1) : 0;
  c.shared_offset = 128 * chance.between(0, 7);
  const int granule = 16 / kElementBytes[s.type];
  const int unit = s.interleave ? 16 * s.interleave : kElementBytes[s.type];
  uint64_t stride = unit;
  for (int i = 0; i < s.rank; ++i) {
    s.sizes[i] = chance.between(1, i == 0 && !s.interleave ? 10 * granule : 6);
    s.strides[i] = stride = (stride * s.sizes[i] + 31) / 32 * 32;
    s.box[i] = i == 0 ? granule * chance.between(1, s.swizzle ? 1 << s.swizzle : 6) : chance.between(1, 4);
    s.steps[i] = chance.one_of({1, 1, 2, 3});
    c.at[i] = chance.between(stores ? 0 : -1, s.sizes[i] - 1);
  }
  if (!s.interleave) c.at[0] = granule * chance.between(stores ? 0 : -1, s.sizes[0] / granule);

  int rows = 1;
  int units = s.interleave ? (s.box[0] + s.steps[0] - 1) / s.steps[0] : s.box[0];
  for (int i = 1; i < s.rank; ++i) {
    if (!s.interleave || i != s.rank - 2) rows *= (s.box[i] + s.steps[i] - 1) / s.steps[i];
  }
  if (s.im2col) {
    rows = s.pixels = chance.between(1, 30);
    if (s.interleave) units = 1;
    for (int i = 0, d = s.interleave ? 0 : 1; i < s.rank - 2; ++i, ++d) {
      s.lower[i] = chance.between(stores ? 0 : -2, 1);
      s.upper[i] = chance.between(-2, stores ? 0 : 1);
      const int last = static_cast<int>(s.sizes[d]) - 1 + s.upper[i];
      if (last < s.lower[i]) return false;
      c.at[d] = chance.between(s.lower[i], last);
      c.offsets[i] = chance.between(0, 2);
    }
  }
  c.bytes = rows * units * unit;
  return stride <= 4 * kTensorWords &&
         rows * std::max(units * unit, 16 << s.swizzle) <= 4 * kTileWords - 1024;
}

void spoil(Shape& s, uint64_t& address) {
  const int i = chance.between(0, 2);
  switch (chance.between(0, 15)) {
    case 0: s.type = chance.between(0, 16); break;
    case 1: s.rank = chance.between(0, 6); break;
    case 2: s.interleave = chance.between(0, 3); break;
    case 3: s.swizzle = chance.between(0, 7); break;
    case 4: s.promotion = 4; break;
    case 5: s.fill = chance.between(1, 2); break;
    case 6: address = chance.one_of<uint64_t>({0, 8, 16, (1ULL << 57) - 32, 1ULL << 57}); break;
    case 7:
      s.sizes[i] = chance.one_of<uint64_t>({0, 1 << 20, 3ULL << 30, 1ULL << 32, (1ULL << 32) + 1});
      break;
    case 8: s.strides[i] = chance.one_of<uint64_t>({0, 8, 16, (1ULL << 40) - 32, 1ULL << 40}); break;
    case 9: s.box[i] = chance.one_of({0, 3, 24, 256, 257}); break;
    case 10: s.steps[i] = chance.one_of({0, 8, 9}); break;
    case 11: s.lower[i] = chance.one_of({-32769, -32768, -129, -128, -17, -16, 4}); break;
    case 12: s.upper[i] = chance.one_of({-6, 15, 16, 127, 128, 32767, 32768}); break;
    case 13: s.pixels = chance.one_of({0, 1024, 1025}); break;
  }
}

void check_encodings(int im2col) {
  Hash hash;
  int accepted = 0;
  for (int n = 0; n < 4000; ++n) {
    Shape shape{im2col};
    shape.interleave = chance.one_of({0, 0, 1, 2});
    Copy unused;
    choose(shape, unused);
    uint64_t address = uint64_t{chance.bits()} << 13;
    spoil(shape, address);
    CUtensorMap map;
    const int result = shape.encode(&map, reinterpret_cast<void*>(address));
    hash.add(&result, sizeof result);
    if (result == CUDA_SUCCESS) hash.add(&map, sizeof map);
    accepted += result == CUDA_SUCCESS;
  }
  std::printf("im2col %d: %d maps accepted, %016llx\n", im2col, accepted, hash.value);
}

void check_limits() {
  CUtensorMap map;
  for (const int rows : {227, 228, 229}) {
    const Shape shape{0, 2, 2, 0, 0, 0, 0, {512, 512}, {2048}, {256, cuuint32_t(rows)}};
    std::printf("a box of %d KiB: %d\n", rows, shape.encode(&map, nullptr));
  }
  const DeviceArray<char> real(1024, 0);
  Shape{0, 2, 2, 0, 0, 0, 0, {16, 16}, {64}, {16, 4}}.encode(&map, real);
  for (const int offset : {16, 8}) {
    const int result = DRIVER(cuTensorMapReplaceAddress)(&map, real + offset);
    uint64_t words[16];
    std::memcpy(words, &map, sizeof map);
    words[0] -= reinterpret_cast<uint64_t>(static_cast<char*>(real));
    Hash hash;
    hash.add(words, sizeof words);
    std::printf("address moved by %d: %d, %016llx\n", offset, result, hash.value);
  }
}

const std::vector<uint32_t> kTensor = chance.words(kTensorWords);
const std::vector<uint32_t> kTile = chance.words(kTileWords);

void run(const Shape& shape, const Copy& c, Hash& hash) {
  const DeviceArray<uint32_t> tensor(kTensor), tile(kTile);
  CUtensorMap map;
  if (shape.encode(&map, tensor) != CUDA_SUCCESS) std::printf("a good map is refused\n");
  copy<<<1, 128>>>(map, nullptr, c, tile);
  hash.add(c.action == kLoad ? tile.read() : tensor.read());
}

void check_copies(int action, int im2col, int interleave) {
  Hash hash;
  for (int done = 0; done < 60;) {
    Shape shape{im2col};
    shape.interleave = interleave;
    Copy c{action};
    if (!choose(shape, c)) continue;
    run(shape, c, hash);
    ++done;
  }
  std::printf("%s, im2col %d, interleave %d: %016llx\n", action == kLoad ? "loads" : "stores", im2col,
              interleave, hash.value);
}

void check_reductions(int type, std::initializer_list<int> actions) {
  const cuuint32_t width = 256 / kElementBytes[type];
  Hash hash;
  for (const int action : actions)
    run({0, type, 2, 0, 0, 0, 0, {width, 20}, {256}, {width, 24}}, {action}, hash);
  std::printf("reductions of type %d: %016llx\n", type, hash.value);
}

void check_map_made_on_device() {
  const DeviceArray<uint32_t> tensor(kTensor), tile(kTile);
  const DeviceArray<CUtensorMap> map(1, {});
  make_map<<<1, 32>>>(map, tensor);
  copy<<<1, 128>>>({}, map, {kLoad, 2, 0, 0, 256, {16, 3}}, tile);
  std::printf("a map made on the device: %016llx\n", Hash().add(tile.read()).value);
}

int main() {
  cudaFree(nullptr);
  for (const int im2col : {0, 1}) {
    check_encodings(im2col);
    for (const int action : {kLoad, kStore}) {
      for (const int interleave : {0, 1, 2}) check_copies(action, im2col, interleave);
    }
  }
  check_limits();
  check_reductions(CU_TENSOR_MAP_DATA_TYPE_UINT32, {kAdd, kMin, kMax, kInc, kDec, kAnd, kOr, kXor});
  for (const int type : {3, 4}) check_reductions(type, {kAdd, kMin, kMax, kAnd, kOr, kXor});
  check_reductions(CU_TENSOR_MAP_DATA_TYPE_INT64, {kMin, kMax});
  for (const int type : {6, 9}) check_reductions(type, {kAdd, kMin, kMax});
  for (const int type : {7, 8, 10, 11, 12}) check_reductions(type, {kAdd});
  check_map_made_on_device();
  return verdict(true);
}
