// Every form of tex, tld4 and txq, and every format, on random textures. Each line of output is a digest of
// what an H100 gave. With a file name as its argument, the program writes the results themselves there.
// ptxemu: --check none
#include "random_objects.h"

struct Operands {
  uint32_t x, y, z, layer, level, dx[3], dy[3], offset[3];
};

enum Traits { kInteger = 1, kLevels = 2, kGathers = 4 };

#define AT_1D "[%4, {%5}]"
#define AT_2D "[%4, {%5, %6}]"
#define AT_3D "[%4, {%5, %6, %7, %7}]"
#define AT_A1D "[%4, {%8, %5}]"
#define AT_A2D "[%4, {%8, %5, %6, %6}]"
#define AT_ACUBE "[%4, {%8, %5, %6, %7}]"
#define LEVEL ", %9"
#define SLOPES_1D ", {%10}, {%13}"
#define SLOPES_2D ", {%10, %11}, {%13, %14}"
#define SLOPES_3D ", {%10, %11, %12, %12}, {%13, %14, %15, %15}"
#define BY_1D ", {%16}"
#define BY_2D ", {%16, %17}"
#define BY_3D ", {%16, %17, %18, %18}"
#define INTO " {%0, %1, %2, %3}, "
#define SIZES(query, tail)                                                           \
  query ".width.b32 %0, [%4]" tail "; " query ".height.b32 %1, [%4]" tail "; " query \
        ".depth.b32 %2, [%4]" tail

#define FORMS(F)                                                                                 \
  F("2d", kPlane, 0, "tex.2d.v4.f32.f32" INTO AT_2D)                                             \
  F("3d level", kVolume, kLevels, "tex.level.3d.v4.f32.f32" INTO AT_3D LEVEL)                    \
  F("gather", kPlane, kGathers, "tld4.r.2d.v4.f32.f32" INTO AT_2D)                               \
  F("txq", kPlane, 0, SIZES("txq", ""))                                                          \
  F("txq level", kPlane, kInteger | kLevels, SIZES("txq.level", LEVEL))                          \
  F("buffer", kBuffer, kInteger, "tex.1d.v4.u32.s32" INTO AT_1D)                                 \
  F("pitched", kPitched, 0, "tex.2d.v4.f32.f32" INTO AT_2D)                                      \
  F("1d", kLine, 0, "tex.1d.v4.f32.f32" INTO AT_1D)                                              \
  F("3d", kVolume, 0, "tex.3d.v4.f32.f32" INTO AT_3D)                                            \
  F("a1d", kLines, 0, "tex.a1d.v4.f32.f32" INTO AT_A1D)                                          \
  F("a2d", kPlanes, 0, "tex.a2d.v4.s32.f32" INTO AT_A2D)                                         \
  F("cube", kCube, 0, "tex.cube.v4.f32.f32" INTO AT_3D)                                          \
  F("acube", kCubes, 0, "tex.acube.v4.f32.f32" INTO AT_ACUBE)                                    \
  F("1d offset", kLine, 0, "tex.1d.v4.f32.f32" INTO AT_1D BY_1D)                                 \
  F("a2d offset", kPlanes, 0, "tex.a2d.v4.f32.f32" INTO AT_A2D BY_2D)                            \
  F("3d offset", kVolume, 0, "tex.3d.v4.f32.f32" INTO AT_3D BY_3D)                               \
  F("2d integer", kPlane, kInteger, "tex.2d.v4.f32.s32" INTO AT_2D BY_2D)                        \
  F("a1d integer", kLines, kInteger, "tex.a1d.v4.f32.s32" INTO AT_A1D)                           \
  F("3d integer level", kVolume, kInteger | kLevels, "tex.level.3d.v4.f32.s32" INTO AT_3D LEVEL) \
  F("2d base", kPlane, kLevels, "tex.base.2d.v4.f32.f32" INTO AT_2D)                             \
  F("1d level", kLine, kLevels, "tex.level.1d.v4.f32.f32" INTO AT_1D LEVEL)                      \
  F("a1d level", kLines, kLevels, "tex.level.a1d.v4.f32.f32" INTO AT_A1D LEVEL)                  \
  F("2d level offset", kPlane, kLevels, "tex.level.2d.v4.f32.f32" INTO AT_2D LEVEL BY_2D)        \
  F("a2d level", kPlanes, kLevels, "tex.level.a2d.v4.f32.f32" INTO AT_A2D LEVEL)                 \
  F("acube level", kCubes, kLevels, "tex.level.acube.v4.f32.f32" INTO AT_ACUBE LEVEL)            \
  F("1d grad", kLine, kLevels, "tex.grad.1d.v4.f32.f32" INTO AT_1D SLOPES_1D)                    \
  F("2d grad offset", kPlane, kLevels, "tex.grad.2d.v4.f32.f32" INTO AT_2D SLOPES_2D BY_2D)      \
  F("a2d grad", kPlanes, kLevels, "tex.grad.a2d.v4.f32.f32" INTO AT_A2D SLOPES_2D)               \
  F("3d grad", kVolume, kLevels, "tex.grad.3d.v4.f32.f32" INTO AT_3D SLOPES_3D)                  \
  F("gather offset", kPlane, kGathers, "tld4.g.2d.v4.f32.f32" INTO AT_2D BY_2D)                  \
  F("gather a2d", kPlanes, kGathers, "tld4.b.a2d.v4.u32.f32" INTO AT_A2D)                        \
  F("gather cube", kCube, kGathers, "tld4.a.cube.v4.f32.f32" INTO AT_3D)                         \
  F("f16x2", kPlane, 0, "tex.2d.v2.f16x2.f32 {%0, %1}, " AT_2D)                                  \
  F("f16", kPlane, 0,                                                                            \
    ".reg .b16 h<4>; tex.2d.v4.f16.f32 {h0, h1, h2, h3}, " AT_2D                                 \
    "; mov.b32 %0, {h0, h1}; mov.b32 %1, {h2, h3}")                                              \
  F("resident", kPlane, 0,                                                                       \
    ".reg .pred p; tex.2d.v4.f32.f32 {%0, %1, %2, %3}|p, " AT_2D "; selp.b32 %3, 7, 9, p")

__global__ void fetch(int form, cudaTextureObject_t texture, const Operands* operands, uint4* results) {
  const Operands o = operands[threadIdx.x];
  uint4 r{};
#define RUN(name, shape, traits, code)                                                                     \
  if (form-- == 0)                                                                                         \
    asm volatile("{" code ";}"                                                                             \
                 : "+r"(r.x), "+r"(r.y), "+r"(r.z), "+r"(r.w)                                              \
                 : "l"(texture), "r"(o.x), "r"(o.y), "r"(o.z), "r"(o.layer), "r"(o.level), "r"(o.dx[0]),   \
                   "r"(o.dx[1]), "r"(o.dx[2]), "r"(o.dy[0]), "r"(o.dy[1]), "r"(o.dy[2]), "r"(o.offset[0]), \
                   "r"(o.offset[1]), "r"(o.offset[2]));
  FORMS(RUN)
  results[threadIdx.x] = r;
}

struct Form {
  const char* name;
  Shape shape;
  int traits;
};
#define DESCRIBE(name, shape, traits, code) {name, shape, traits},
const Form kForms[] = {FORMS(DESCRIBE)};
enum { kPlain, kVolumeLevel, kGather, kQuery, kQueryLevel };  // the first of them

constexpr auto kUnsigned = cudaChannelFormatKindUnsigned;
constexpr auto kSigned = cudaChannelFormatKindSigned;
constexpr auto kFloat = cudaChannelFormatKindFloat;
constexpr int kCommonFormats = 5;
const Format kFormats[] = {
    {"f32x4", {32, 32, 32, 32, kFloat}},
    {"f32", {32, 0, 0, 0, kFloat}},
    {"f16x4", {16, 16, 16, 16, kFloat}},
    {"unorm8x4", {8, 8, 8, 8, kUnsigned}, true},
    {"snorm16x2", {16, 16, 0, 0, kSigned}, true},
    {"u8x2", {8, 8, 0, 0, kUnsigned}},
    {"s8x4", {8, 8, 8, 8, kSigned}},
    {"u16", {16, 0, 0, 0, kUnsigned}},
    {"s16x4", {16, 16, 16, 16, kSigned}},
    {"u32x2", {32, 32, 0, 0, kUnsigned}},
    {"s32", {32, 0, 0, 0, kSigned}},
    {"snorm8x4", {8, 8, 8, 8, kSigned}, true},
    {"unorm16x4", {16, 16, 16, 16, kUnsigned}, true},
    {"srgb", {8, 0, 0, 0, kUnsigned}, true, true},
    {"srgbx2", {8, 8, 0, 0, kUnsigned}, true, true},
    {"srgbx4", {8, 8, 8, 8, kUnsigned}, true, true},
    {"kind unorm8x2", {8, 8, 0, 0, cudaChannelFormatKindUnsignedNormalized8X2}, true},
    {"kind snorm16", {16, 0, 0, 0, cudaChannelFormatKindSignedNormalized16X1}, true},
    {"rgb10a2", {10, 10, 10, 2, cudaChannelFormatKindUnsignedNormalized1010102}},
    {"bc1", {8, 8, 8, 8, cudaChannelFormatKindUnsignedBlockCompressed1}, true, false, 8},
    {"bc1 srgb", {8, 8, 8, 8, cudaChannelFormatKindUnsignedBlockCompressed1SRGB}, true, true, 8},
    {"bc2", {8, 8, 8, 8, cudaChannelFormatKindUnsignedBlockCompressed2}, true, false, 16},
    {"bc3", {8, 8, 8, 8, cudaChannelFormatKindUnsignedBlockCompressed3}, true, false, 16},
    {"bc4", {8, 0, 0, 0, cudaChannelFormatKindUnsignedBlockCompressed4}, true, false, 8},
    {"bc4 signed", {8, 0, 0, 0, cudaChannelFormatKindSignedBlockCompressed4}, true, false, 8},
    {"bc5", {8, 8, 0, 0, cudaChannelFormatKindUnsignedBlockCompressed5}, true, false, 16},
    {"bc5 signed", {8, 8, 0, 0, cudaChannelFormatKindSignedBlockCompressed5}, true, false, 16},
};

constexpr int kFetches = 256;
Operands* operands;
uint4* results;
char* memory;

cudaResourceDesc random_resource(Shape shape, cudaExtent size, const Format& format, bool has_levels) {
  cudaResourceDesc resource{};
  if (shape <= kPitched) {
    const size_t pitch = (size.width * format.element_bytes() + 31) / 32 * 32;
    const std::vector<uint8_t> texels = random_texels(format, pitch * (size.height + 1));
    OK(cudaMemcpy(memory, texels.data(), texels.size(), cudaMemcpyHostToDevice));
    resource.resType = shape == kBuffer ? cudaResourceTypeLinear : cudaResourceTypePitch2D;
    if (shape == kBuffer)
      resource.res.linear = {memory, format.channels, size.width * format.element_bytes()};
    if (shape == kPitched) resource.res.pitch2D = {memory, format.channels, size.width, size.height, pitch};
  } else if (has_levels) {
    resource.resType = cudaResourceTypeMipmappedArray;
    OK(cudaMallocMipmappedArray(&resource.res.mipmap.mipmap, &format.channels, size, random_within(1, 6),
                                flags_of(shape)));
    cudaArray_t level;
    for (int i = 0; cudaGetMipmappedArrayLevel(&level, resource.res.mipmap.mipmap, i) == cudaSuccess; ++i)
      transfer(level, format, cudaMemcpyHostToDevice);
  } else {
    OK(cudaMalloc3DArray(&resource.res.array.array, &format.channels, size, flags_of(shape)));
    transfer(resource.res.array.array, format, cudaMemcpyHostToDevice);
  }
  return resource;
}

cudaTextureDesc random_sampling(Shape shape, const Format& format) {
  const auto random_filter = [&] {
    return format.gives_floats() && random_below(4) != 0 ? cudaFilterModeLinear : cudaFilterModePoint;
  };
  cudaTextureDesc how{};
  for (auto& mode : how.addressMode) mode = static_cast<cudaTextureAddressMode>(random_below(4));
  for (float& channel : how.borderColor) channel = random_float(-1.2f, 1.2f);
  how.filterMode = random_filter();
  how.mipmapFilterMode = random_filter();
  how.readMode = format.normalized ? cudaReadModeNormalizedFloat : cudaReadModeElementType;
  how.sRGB = format.srgb;
  how.normalizedCoords = random_below(3) != 0;
  how.mipmapLevelBias = random_float(-1, 1);
  how.minMipmapLevelClamp = random_float(-2, 1);
  how.maxMipmapLevelClamp = random_float(1, 7);
  how.disableTrilinearOptimization = random_below(2);
  how.seamlessCubemap = shape >= kCube && random_below(2) != 0;
  return how;
}

// Half of them lie within a few ulps of where a weight changes.
uint32_t random_coordinate(size_t size, bool normalized) {
  const float texels = size == 0 ? 1 : size;
  float at = random_below(4) == 0 ? random_float(-2, 3) * texels : random_float(-1, texels + 1);
  const bool on_edge = random_below(2) == 0;
  if (on_edge) at = (std::floor(at * 256) + 0.5f) / 256;
  return bits_of(normalized ? at / texels : at) + (on_edge ? random_within(-2, 2) : 0);
}

Operands random_operands(const Form& form, cudaExtent size, bool normalized) {
  Operands o{};
  const size_t sizes[] = {size.width, size.height, size.depth};
  uint32_t* const at[] = {&o.x, &o.y, &o.z};
  const int reach = form.traits & kGathers ? 32 : form.traits & kInteger ? 2 : 8;
  for (int axis = 0; axis < 3; ++axis) {
    *at[axis] = form.traits & kInteger ? random_within(-1, sizes[axis])
                : form.shape >= kCube  ? bits_of(random_float(-1, 1))
                                       : random_coordinate(sizes[axis], normalized);
    o.offset[axis] = random_within(-reach, reach - 1);
    for (uint32_t* slope : {&o.dx[axis], &o.dy[axis]}) *slope = bits_of(random_float(-0.2f, 0.2f));
  }
  o.layer = random_within(-1, 9);
  o.level = form.traits & kInteger ? random_within(-1, 3) : bits_of(random_float(-1, 5));
  return o;
}

void sample(int index, Shape shape, const Format& format, Digest& digest) {
  const Form& form = kForms[index];
  cudaExtent size = random_extent(shape);
  if (format.block_bytes != 0) size = {size.width * 4, size.height * 4};
  const cudaResourceDesc resource = random_resource(shape, size, format, form.traits & kLevels);
  const cudaTextureDesc how = random_sampling(shape, format);
  cudaTextureObject_t texture;
  OK(cudaCreateTextureObject(&texture, &resource, &how, nullptr));

  std::vector<Operands> inputs(kFetches);
  for (Operands& each : inputs)
    each = random_operands(form, size, how.normalizedCoords || (form.traits & kLevels));
  OK(cudaMemcpy(operands, inputs.data(), kFetches * sizeof(Operands), cudaMemcpyHostToDevice));
  fetch<<<1, kFetches>>>(index, texture, operands, results);
  std::vector<uint4> outputs(kFetches);
  OK(cudaMemcpy(outputs.data(), results, kFetches * sizeof(uint4), cudaMemcpyDeviceToHost));
  digest.add(outputs.data(), kFetches * sizeof(uint4));

  OK(cudaDestroyTextureObject(texture));
  if (resource.resType == cudaResourceTypeArray) OK(cudaFreeArray(resource.res.array.array));
  if (resource.resType == cudaResourceTypeMipmappedArray)
    OK(cudaFreeMipmappedArray(resource.res.mipmap.mipmap));
}

int main(int argc, char** argv) {
  if (argc > 1) raw_results = std::fopen(argv[1], "wb");
  OK(cudaMalloc(&operands, kFetches * sizeof(Operands)));
  OK(cudaMalloc(&results, kFetches * sizeof(uint4)));
  OK(cudaMalloc(&memory, 1 << 16));
  for (const Form& form : kForms) {
    const int index = &form - kForms;
    random_word.seed(index);
    Digest digest;
    for (int i = 0; i < 20; ++i) {
      const bool any_shape = index == kQuery || index == kQueryLevel;
      const Shape shape =
          !any_shape ? form.shape : static_cast<Shape>(index == kQuery ? i % 9 : kLine + i % 7);
      sample(index, shape, kFormats[i % kCommonFormats], digest);
    }
    digest.print(form.name);
  }
  for (const Format& format : kFormats) {
    random_word.seed(100 + (&format - kFormats));
    Digest digest;
    for (int i = 0; i < 20; ++i) {
      const int index = i % 5 == 0 ? kGather : i % 5 == 1 && format.block_bytes == 0 ? kVolumeLevel : kPlain;
      sample(index, kForms[index].shape, format, digest);
    }
    digest.print(format.name);
  }
}
