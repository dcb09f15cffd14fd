// Forms of suld, sust, sured and suq on random arrays, inside them and outside. Each line of output is a
// digest of what an H100 gave. With a file name as its argument, the program writes the results there.
// ptxemu: --check none
#include "random_objects.h"

struct Operands {
  uint32_t x, y, z, data[4];
};

#define AT_1D "[%4, {%5}]"
#define AT_2D "[%4, {%5, %6}]"
#define AT_3D "[%4, {%5, %6, %7, %7}]"
#define AT_A1D "[%4, {%7, %5}]"
#define AT_A2D "[%4, {%7, %5, %6, %6}]"
#define HALVES ".reg .b16 h<4>; mov.b32 {h0, h1}, %0; mov.b32 {h2, h3}, %1; "
#define FROM_HALVES "; mov.b32 %0, {h0, h1}; mov.b32 %1, {h2, h3}"
#define WIDE ".reg .b64 w<2>; mov.b64 w0, {%0, %1}; mov.b64 w1, {%2, %3}; "
#define SIZES "suq.width.b32 %0, [%4]; suq.height.b32 %1, [%4]; suq.depth.b32 %2, [%4]"

// The third column is what x is a multiple of.
#define FORMS(F)                                                                                           \
  F("suld 1d b8 zero", kLine, 1, HALVES "suld.b.1d.b8.zero {h0}, " AT_1D FROM_HALVES)                      \
  F("suld 2d v4.b8 clamp", kPlane, 4, HALVES "suld.b.2d.v4.b8.clamp {h0, h1, h2, h3}, " AT_2D FROM_HALVES) \
  F("suld 2d v2.b16 zero", kPlane, 4, HALVES "suld.b.2d.cg.v2.b16.zero {h0, h1}, " AT_2D FROM_HALVES)      \
  F("suld 3d b32 clamp", kVolume, 4, "suld.b.3d.b32.clamp {%0}, " AT_3D)                                   \
  F("suld a1d v2.b32 zero", kLines, 8, "suld.b.a1d.v2.b32.zero {%0, %1}, " AT_A1D)                         \
  F("suld a2d v4.b32 zero", kPlanes, 16, "suld.b.a2d.v4.b32.zero {%0, %1, %2, %3}, " AT_A2D)               \
  F("suld cube b64 clamp", kCubes, 8, WIDE "suld.b.a2d.b64.clamp {w0}, " AT_A2D "; mov.b64 {%0, %1}, w0")  \
  F("sust 1d v2.b8 clamp", kLine, 2, HALVES "sust.b.1d.v2.b8.clamp " AT_1D ", {h0, h1}")                   \
  F("sust 2d b32 zero", kPlane, 4, "sust.b.2d.b32.zero " AT_2D ", {%0}")                                   \
  F("sust 3d v4.b16 zero", kVolume, 8, HALVES "sust.b.3d.wt.v4.b16.zero " AT_3D ", {h0, h1, h2, h3}")      \
  F("sust a1d b16 clamp", kLines, 2, HALVES "sust.b.a1d.b16.clamp " AT_A1D ", {h0}")                       \
  F("sust a2d v2.b64 zero", kPlanes, 16, WIDE "sust.b.a2d.v2.b64.zero " AT_A2D ", {w0, w1}")               \
  F("sust.p 1d clamp", kLine, 1, "sust.p.1d.b32.clamp " AT_1D ", {%0}")                                    \
  F("sust.p 2d v2 zero", kPlane, 1, "sust.p.2d.v2.b32.zero " AT_2D ", {%0, %1}")                           \
  F("sust.p 3d v4 zero", kVolume, 1, "sust.p.3d.v4.b32.zero " AT_3D ", {%0, %1, %2, %3}")                  \
  F("sured add", kPlane, 4, "sured.b.add.2d.u32.zero " AT_2D ", %0")                                       \
  F("sured min", kLine, 4, "sured.b.min.1d.s32.clamp " AT_1D ", %0")                                       \
  F("sured max", kVolume, 8, WIDE "sured.b.max.3d.u64.zero " AT_3D ", w0")                                 \
  F("sured and", kPlane, 4, "sured.b.and.2d.b32.clamp " AT_2D ", %0")                                      \
  F("sured.p or", kPlane, 1, "sured.p.or.2d.b32.zero " AT_2D ", %0")                                       \
  F("sured.p min", kPlane, 1, "sured.p.min.2d.b32.zero " AT_2D ", %0")                                     \
  F("suq 1d", kLine, 1, SIZES)                                                                             \
  F("suq a1d", kLines, 1, SIZES)                                                                           \
  F("suq 2d", kPlane, 1, SIZES)                                                                            \
  F("suq 3d", kVolume, 1, SIZES)                                                                           \
  F("suq cube", kCubes, 1, SIZES)

constexpr int kAccesses = 64;

// One thread, so that accesses to one place have an order.
__global__ void reach(int form, cudaSurfaceObject_t surface, const Operands* operands, uint4* results) {
#pragma unroll 1
  for (int i = 0; i < kAccesses; ++i) {
    const Operands o = operands[i];
    uint4 r{o.data[0], o.data[1], o.data[2], o.data[3]};
    int rest = form;
#define RUN(name, shape, step, code)                          \
  if (rest-- == 0)                                            \
    asm volatile("{" code ";}"                                \
                 : "+r"(r.x), "+r"(r.y), "+r"(r.z), "+r"(r.w) \
                 : "l"(surface), "r"(o.x), "r"(o.y), "r"(o.z));
    FORMS(RUN)
    results[i] = r;
  }
}

struct Form {
  const char* name;
  Shape shape;
  int step;
};
#define DESCRIBE(name, shape, step, code) {name, shape, step},
const Form kForms[] = {FORMS(DESCRIBE)};

const Format kFormats[] = {
    {"u8", {8, 0, 0, 0, cudaChannelFormatKindUnsigned}},
    {"u16x2", {16, 16, 0, 0, cudaChannelFormatKindUnsigned}},
    {"u32", {32, 0, 0, 0, cudaChannelFormatKindUnsigned}},
    {"s32", {32, 0, 0, 0, cudaChannelFormatKindSigned}},
    {"s8x4", {8, 8, 8, 8, cudaChannelFormatKindSigned}},
    {"f16x4", {16, 16, 16, 16, cudaChannelFormatKindFloat}},
    {"f32x4", {32, 32, 32, 32, cudaChannelFormatKindFloat}},
    {"unorm8x4", {8, 8, 8, 8, cudaChannelFormatKindUnsignedNormalized8X4}},
    {"snorm16x2", {16, 16, 0, 0, cudaChannelFormatKindSignedNormalized16X2}},
};
constexpr int kIntegerFormats = 4;

int main(int argc, char** argv) {
  if (argc > 1) raw_results = std::fopen(argv[1], "wb");
  Operands* operands;
  uint4* results;
  OK(cudaMallocHost(&operands, kAccesses * sizeof(Operands)));
  OK(cudaMallocHost(&results, kAccesses * sizeof(uint4)));
  for (const Form& form : kForms) {
    random_word.seed(&form - kForms);
    Digest digest;
    for (const Format& format : kFormats) {
      if (std::strncmp(form.name, "sured.p", 7) == 0 && &format - kFormats >= kIntegerFormats) break;
      cudaExtent size = random_extent(form.shape);
      size.width += 16;
      if (form.shape >= kCube) size.height = size.width;
      cudaResourceDesc resource{cudaResourceTypeArray};
      cudaArray_t& array = resource.res.array.array;
      OK(cudaMalloc3DArray(&array, &format.channels, size, flags_of(form.shape) | cudaArraySurfaceLoadStore));
      transfer(array, format, cudaMemcpyHostToDevice);
      cudaSurfaceObject_t surface;
      OK(cudaCreateSurfaceObject(&surface, &resource));

      const int steps = size.width * (form.step == 1 ? 1 : format.element_bytes()) / form.step;
      for (int i = 0; i < kAccesses; ++i) {
        Operands& o = operands[i];
        o.x = random_within(-2, steps + 2) * form.step;
        o.y = random_within(-1, size.height);
        o.z = random_within(-1, size.depth);
        for (uint32_t& word : o.data)
          word = random_below(2) ? random_float_code(32) : random_within(-300, 300);
      }
      reach<<<1, 1>>>(&form - kForms, surface, operands, results);
      const std::vector<uint8_t> texels = transfer(array, format, cudaMemcpyDeviceToHost);
      digest.add(texels.data(), texels.size());
      digest.add(results, kAccesses * sizeof(uint4));
      OK(cudaDestroySurfaceObject(surface));
      OK(cudaFreeArray(array));
    }
    digest.print(form.name);
  }
}
