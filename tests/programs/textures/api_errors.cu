// Which arrays, copies and objects a device accepts, and what it says of them afterwards.
// ptxemu: --check none
#include <initializer_list>

#include "../runtime/show.h"

constexpr auto kFloat = cudaChannelFormatKindFloat;
constexpr auto kUnsigned = cudaChannelFormatKindUnsigned;
constexpr auto kUp = cudaMemcpyHostToDevice;
constexpr auto kDown = cudaMemcpyDeviceToHost;
constexpr unsigned kLayered = cudaArrayLayered;
constexpr unsigned kCube = cudaArrayCubemap;
const cudaChannelFormatDesc f32{32, 0, 0, 0, kFloat};
const cudaChannelFormatDesc u8{8, 0, 0, 0, kUnsigned};
const cudaChannelFormatDesc bc1{8, 8, 8, 8, cudaChannelFormatKindUnsignedBlockCompressed1};
float host[4096];

void describe(cudaArray_t array) {
  cudaChannelFormatDesc format;
  cudaExtent size;
  unsigned flags;
  if (cudaArrayGetInfo(&format, &size, &flags, array) != cudaSuccess) return;
  std::printf("[%d %d %d %d kind %d, %zu %zu %zu, flags %u] ", format.x, format.y, format.z, format.w,
              format.f, size.width, size.height, size.depth, flags);
}

cudaArray_t make(cudaChannelFormatDesc format, cudaExtent size, unsigned flags = 0) {
  cudaArray_t array = nullptr;
  cudaMalloc3DArray(&array, &format, size, flags);
  return array;
}

cudaError_t try_array(cudaChannelFormatDesc format, cudaExtent size, unsigned flags = 0) {
  cudaArray_t array = nullptr;
  if (const cudaError_t error = cudaMalloc3DArray(&array, &format, size, flags)) return error;
  if (array != nullptr) describe(array);
  return cudaFreeArray(array);
}

cudaError_t try_mipmap(cudaExtent size, unsigned levels, unsigned level, unsigned flags = 0) {
  cudaMipmappedArray_t mipmap = nullptr;
  if (const cudaError_t error = cudaMallocMipmappedArray(&mipmap, &u8, size, levels, flags)) return error;
  cudaArray_t array = nullptr;
  const cudaError_t error = cudaGetMipmappedArrayLevel(&array, mipmap, level);
  if (error == cudaSuccess) describe(array);
  std::printf("(made) ");
  cudaFreeMipmappedArray(mipmap);
  return error;
}

void arrays() {
  SHOW(try_array({8, 8, 8, 0, kUnsigned}, {4, 4}));
  SHOW(try_array({8, 16, 0, 0, kUnsigned}, {4, 4}));
  SHOW(try_array({8, 0, 8, 0, kUnsigned}, {4, 4}));
  SHOW(try_array({8, 0, 0, 0, kFloat}, {4, 4}));
  SHOW(try_array({64, 0, 0, 0, kFloat}, {4, 4}));
  SHOW(try_array({0, 0, 0, 0, kFloat}, {4, 4}));
  SHOW(try_array({16, 16, 0, 0, kFloat}, {4, 4}));
  SHOW(try_array({8, 0, 0, 0, cudaChannelFormatKindNone}, {4, 4}));
  SHOW(try_array({8, 8, 0, 0, cudaChannelFormatKindSignedNormalized8X2}, {4, 4}));
  SHOW(try_array({8, 0, 0, 0, cudaChannelFormatKindSignedNormalized8X2}, {4, 4}));
  SHOW(try_array({10, 10, 10, 2, cudaChannelFormatKindUnsignedNormalized1010102}, {4, 4}));
  SHOW(try_array(bc1, {8, 8}));
  SHOW(try_array(bc1, {6, 6}));
  SHOW(try_array(bc1, {8}));
  SHOW(try_array(bc1, {8, 8}, cudaArraySurfaceLoadStore));
  SHOW(try_array(u8, {0}));
  SHOW(try_array(u8, {0, 4}));
  SHOW(try_array(u8, {4, 0, 4}));
  SHOW(try_array(u8, {4, 0, 4}, kLayered));
  SHOW(try_array(u8, {4, 4, 0}, kLayered));
  SHOW(try_array(u8, {4, 4, 6}, kCube));
  SHOW(try_array(u8, {4, 5, 6}, kCube));
  SHOW(try_array(u8, {4, 4, 12}, kCube));
  SHOW(try_array(u8, {4, 4, 12}, kCube | kLayered));
  SHOW(try_array(u8, {4, 4, 8}, kCube | kLayered));
  SHOW(try_array(u8, {4, 4}, cudaArrayTextureGather));
  SHOW(try_array(u8, {4}, cudaArrayTextureGather));
  SHOW(try_array(u8, {4, 4, 4}, cudaArrayTextureGather));
  SHOW(try_array(u8, {32769, 4}, cudaArrayTextureGather));
  SHOW(try_array(u8, {4, 4}, 0x1000));
  SHOW(try_array(u8, {4, 4}, cudaArrayColorAttachment));
  SHOW(try_array(u8, {131072}));
  SHOW(try_array(u8, {131073}));
  SHOW(try_array(u8, {32769}, cudaArraySurfaceLoadStore));
  SHOW(try_array(u8, {131073, 1}));
  SHOW(try_array(u8, {1, 65537}));
  SHOW(try_array(u8, {16385, 1, 1}));
  SHOW(try_array(u8, {1, 1, 32768}));
  SHOW(try_array(u8, {8193, 1, 16385}));
  SHOW(try_array(u8, {32769, 0, 1}, kLayered));
  SHOW(try_array(u8, {1, 1, 2049}, kLayered));
  SHOW(try_array(u8, {1, 1, 2046}, kCube | kLayered));
  SHOW(try_array(u8, {1, 1, 2052}, kCube | kLayered));
  SHOW(try_array(f32, {16384, 16384, 16384}));
  SHOW(try_mipmap({20, 5}, 5, 4));
  SHOW(try_mipmap({20, 5}, 9, 4));
  SHOW(try_mipmap({20, 5}, 9, 5));
  SHOW(try_mipmap({20, 5}, 0, 0));
  SHOW(try_mipmap({20}, 3, 2));
  SHOW(try_mipmap({4, 4, 40}, 6, 5));
  SHOW(try_mipmap({4, 4, 40}, 6, 2, kLayered));
  SHOW(try_mipmap({4, 4, 40}, 6, 3, kLayered));
  SHOW(try_mipmap({32769, 1}, 2, 0));
  SHOW(try_mipmap({32769}, 2, 0));
  SHOW(try_mipmap({0}, 2, 0));

  cudaArray_t array;
  cudaChannelFormatDesc format;
  SHOW(cudaMallocArray(nullptr, &u8, 4));
  SHOW(cudaMallocArray(&array, nullptr, 4));
  SHOW(cudaMallocArray(&array, &u8, 0));
  SHOW(cudaMallocArray(&array, &u8, 4, 4, kLayered));
  SHOW(cudaFreeArray(nullptr));
  SHOW(cudaFreeMipmappedArray(nullptr));
  SHOW(cudaGetChannelDesc(&format, nullptr));
  SHOW(cudaArrayGetInfo(&format, nullptr, nullptr, nullptr));
  SHOW(cudaGetMipmappedArrayLevel(&array, nullptr, 0));
  array = make(f32, {4, 4});
  cudaArray_t plane;
  cudaArraySparseProperties sparse;
  cudaArrayMemoryRequirements needs;
  SHOW(cudaArrayGetInfo(nullptr, nullptr, nullptr, array));
  SHOW(cudaGetChannelDesc(nullptr, array));
  SHOW(cudaArrayGetPlane(&plane, array, 0));
  SHOW(cudaArrayGetSparseProperties(&sparse, array));
  SHOW(cudaArrayGetMemoryRequirements(&needs, array, 0));
  size_t width = 0;
  for (const cudaChannelFormatDesc& each : {u8, f32, cudaChannelFormatDesc{32, 32, 32, 32, kFloat}}) {
    SHOW(cudaDeviceGetTexture1DLinearMaxWidth(&width, &each, 0));
    VALUE(width);
  }
}

cudaError_t upload(cudaArray_t to, cudaPos at, cudaExtent size, size_t pitch = 64, size_t rows = 8,
                   cudaMemcpyKind kind = kUp) {
  cudaMemcpy3DParms box{};
  box.srcPtr = {host, pitch, pitch, rows};
  box.dstArray = to;
  box.dstPos = at;
  box.extent = size;
  box.kind = kind;
  return cudaMemcpy3D(&box);
}

cudaError_t between(cudaArray_t to, cudaArray_t from, cudaExtent size, void* also = nullptr) {
  cudaMemcpy3DParms box{from, {}, {also, 64, 64, 8}, to, {}, {}, size, cudaMemcpyDeviceToDevice};
  return cudaMemcpy3D(&box);
}

void copies() {
  const cudaArray_t flat = make(f32, {8, 4}), line = make(f32, {8}), box = make(f32, {8, 4, 2});
  const cudaArray_t bytes = make(u8, {32, 4}), lines = make(f32, {8, 0, 3}, kLayered);
  SHOW(cudaMemcpy2DToArray(flat, 0, 0, host, 32, 32, 4, kUp));
  SHOW(cudaMemcpy2DToArray(flat, 4, 0, host, 32, 32, 4, kUp));
  SHOW(cudaMemcpy2DToArray(flat, 0, 1, host, 32, 32, 4, kUp));
  SHOW(cudaMemcpy2DToArray(flat, 2, 0, host, 32, 4, 4, kUp));
  SHOW(cudaMemcpy2DToArray(flat, 0, 0, host, 32, 6, 4, kUp));
  SHOW(cudaMemcpy2DToArray(flat, 0, 0, host, 16, 32, 4, kUp));
  SHOW(cudaMemcpy2DToArray(flat, 0, 0, host, 16, 32, 1, kUp));
  SHOW(cudaMemcpy2DToArray(flat, 0, 0, host, 0, 32, 1, kUp));
  SHOW(cudaMemcpy2DToArray(flat, 99, 0, host, 32, 0, 4, kUp));
  SHOW(cudaMemcpy2DToArray(flat, 0, 0, host, 32, 32, 4, kDown));
  SHOW(cudaMemcpy2DToArray(flat, 0, 0, host, 32, 32, 4, cudaMemcpyHostToHost));
  SHOW(cudaMemcpy2DToArray(flat, 0, 0, host, 32, 32, 4, cudaMemcpyDeviceToDevice));
  SHOW(cudaMemcpy2DToArray(flat, 0, 0, host, 32, 32, 4, cudaMemcpyDefault));
  SHOW(cudaMemcpy2DToArray(flat, 0, 0, nullptr, 32, 32, 4, kUp));
  SHOW(cudaMemcpy2DToArray(nullptr, 0, 0, host, 32, 32, 4, kUp));
  SHOW(cudaMemcpy2DToArray(line, 0, 0, host, 32, 32, 1, kUp));
  SHOW(cudaMemcpy2DToArray(box, 0, 0, host, 32, 32, 4, kUp));
  SHOW(cudaMemcpy2DFromArray(host, 32, flat, 0, 0, 32, 4, kUp));
  SHOW(cudaMemcpy2DFromArray(host, 32, flat, 0, 0, 32, 5, kDown));
  SHOW(cudaMemcpy2DArrayToArray(bytes, 0, 0, flat, 0, 0, 32, 4));
  SHOW(cudaMemcpy2DArrayToArray(bytes, 0, 0, flat, 0, 0, 32, 4, kUp));
  SHOW(cudaMemcpyToArray(flat, 0, 0, host, 128, kUp));
  SHOW(cudaMemcpyToArray(flat, 0, 0, host, 132, kUp));
  SHOW(cudaMemcpyToArray(flat, 8, 1, host, 80, kUp));
  SHOW(cudaMemcpyToArray(flat, 36, 0, host, 4, kUp));
  SHOW(cudaMemcpyToArray(flat, 0, 0, host, 6, kUp));
  SHOW(cudaMemcpyToArray(box, 0, 0, host, 256, kUp));
  SHOW(cudaMemcpyFromArray(host, flat, 8, 1, 80, kDown));
  SHOW(cudaMemcpyArrayToArray(bytes, 4, 0, flat, 8, 1, 80));
  SHOW(upload(box, {}, {8, 4, 2}));
  SHOW(upload(box, {1}, {8, 4, 2}));
  SHOW(upload(box, {0, 0, 1}, {8, 4, 2}));
  SHOW(upload(box, {}, {8, 4, 2}, 16));
  SHOW(upload(box, {}, {8, 4, 2}, 64, 3));
  SHOW(upload(box, {}, {8, 4, 1}, 64, 3));
  SHOW(upload(box, {}, {8, 4, 1}, 64, 0));
  SHOW(upload(box, {}, {8, 4, 2}, 64, 8, kDown));
  SHOW(upload(box, {}, {8, 4, 2}, 64, 8, cudaMemcpyHostToHost));
  SHOW(upload(flat, {}, {8, 4, 0}));
  SHOW(upload(lines, {}, {8, 1, 3}));
  SHOW(upload(lines, {}, {8, 3, 1}));
  SHOW(upload(nullptr, {}, {8, 1, 1}));
  const cudaArray_t blocks = make(bc1, {16, 8});
  SHOW(upload(blocks, {4, 4}, {12, 4, 1}, 24, 1));
  SHOW(upload(blocks, {2}, {4, 4, 1}));
  SHOW(upload(blocks, {}, {6, 6, 1}));
  SHOW(cudaMemcpy2DToArray(blocks, 0, 0, host, 32, 32, 2, kUp));
  SHOW(cudaMemcpy2DToArray(blocks, 0, 0, host, 32, 32, 8, kUp));
  SHOW(cudaMemcpy2DToArray(blocks, 0, 1, host, 32, 32, 1, kUp));
  SHOW(between(box, flat, {8, 4, 1}));
  SHOW(between(bytes, flat, {8, 4, 1}));
  SHOW(between(box, flat, {8, 4, 1}, host));
}

cudaResourceDesc of(cudaArray_t array) { return {cudaResourceTypeArray, {{array}}}; }

cudaResourceDesc linear(void* start, size_t bytes, cudaChannelFormatDesc format = f32) {
  cudaResourceDesc resource{cudaResourceTypeLinear};
  resource.res.linear = {start, format, bytes};
  return resource;
}

cudaResourceDesc pitched(void* start, size_t width, size_t height, size_t pitch) {
  cudaResourceDesc resource{cudaResourceTypePitch2D};
  resource.res.pitch2D = {start, f32, width, height, pitch};
  return resource;
}

cudaError_t try_texture(cudaResourceDesc resource, cudaTextureDesc how = {}, cudaResourceViewDesc view = {}) {
  cudaTextureObject_t texture;
  const cudaError_t error = cudaCreateTextureObject(&texture, &resource, &how, view.width ? &view : nullptr);
  return error != cudaSuccess ? error : cudaDestroyTextureObject(texture);
}

cudaError_t try_surface(cudaResourceDesc resource) {
  cudaSurfaceObject_t surface;
  const cudaError_t error = cudaCreateSurfaceObject(&surface, &resource);
  return error != cudaSuccess ? error : cudaDestroySurfaceObject(surface);
}

void objects() {
  char* memory;
  cudaMalloc(&memory, 4096);
  const cudaArray_t flat = make(f32, {8, 4}), bytes = make(u8, {8, 4});
  const cudaArray_t words = make({32, 0, 0, 0, kUnsigned}, {8, 4}), layers = make(f32, {8, 4, 3}, kLayered);
  cudaTextureDesc filtered{}, normalized{}, seamless{}, mip_filtered{}, odd_mode{};
  filtered.filterMode = mip_filtered.mipmapFilterMode = cudaFilterModeLinear;
  normalized.readMode = cudaReadModeNormalizedFloat;
  seamless.seamlessCubemap = 1;
  odd_mode.addressMode[0] = static_cast<cudaTextureAddressMode>(7);
  SHOW(try_texture(of(bytes), filtered));
  SHOW(try_texture(of(bytes), mip_filtered));
  SHOW(try_texture(of(words), filtered));
  SHOW(try_texture(of(words), normalized));
  SHOW(try_texture(of(flat), normalized));
  SHOW(try_texture(of(flat), seamless));
  SHOW(try_texture(of(flat), odd_mode));
  SHOW(try_texture(of(nullptr)));
  SHOW(try_texture({static_cast<cudaResourceType>(9)}));
  SHOW(try_texture(linear(memory, 4096)));
  SHOW(try_texture(linear(memory, 4096, u8), filtered));
  SHOW(try_texture(linear(memory, 8192)));
  SHOW(try_texture(linear(memory, 0)));
  SHOW(try_texture(linear(memory, 6)));
  SHOW(try_texture(linear(memory, 2147483648)));
  SHOW(try_texture(linear(memory + 4, 64)));
  SHOW(try_texture(linear(memory + 32, 64)));
  SHOW(try_texture(linear(memory + 256, 64)));
  SHOW(try_texture(linear(memory + 512, 64)));
  SHOW(try_texture(linear(nullptr, 64)));
  SHOW(try_texture(linear(reinterpret_cast<void*>(4096), 64)));
  SHOW(try_texture(linear(memory, 96, {32, 32, 32, 0, kFloat})));
  SHOW(try_texture(linear(memory, 64, bc1), normalized));
  SHOW(try_texture(pitched(memory, 8, 4, 32)));
  SHOW(try_texture(pitched(memory, 8, 4, 48)));
  SHOW(try_texture(pitched(memory, 9, 4, 32)));
  SHOW(try_texture(pitched(memory, 0, 4, 32)));
  SHOW(try_texture(pitched(memory, 8, 0, 32)));
  SHOW(try_texture(pitched(memory, 8, 400, 32)));
  SHOW(try_texture(pitched(memory, 8, 65001, 32)));
  SHOW(try_texture(pitched(memory + 32, 8, 4, 32)));
  SHOW(try_texture(pitched(memory + 256, 8, 4, 32)));
  SHOW(try_texture(of(flat), {}, {cudaResViewFormatUnsignedChar4, 8, 4}));
  SHOW(try_texture(of(flat), normalized, {cudaResViewFormatUnsignedChar4, 8, 4}));
  SHOW(try_texture(of(words), filtered, {cudaResViewFormatFloat1, 8, 4}));
  SHOW(try_texture(of(flat), {}, {cudaResViewFormatNone, 8, 4}));
  SHOW(try_texture(of(flat), {}, {cudaResViewFormatFloat2, 8, 4}));
  SHOW(try_texture(of(flat), {}, {cudaResViewFormatFloat1, 4, 4}));
  SHOW(try_texture(of(flat), {}, {cudaResViewFormatFloat1, 8, 4, 1}));
  SHOW(try_texture(of(flat), {}, {cudaResViewFormatFloat1, 8, 4, 0, 0, 1}));
  SHOW(try_texture(of(flat), {}, {cudaResViewFormatFloat1, 8, 4, 0, 0, 0, 0, 1}));
  SHOW(try_texture(of(layers), {}, {cudaResViewFormatFloat1, 8, 4, 3, 0, 0, 1, 3}));
  SHOW(try_texture(of(layers), {}, {cudaResViewFormatFloat1, 8, 4, 3, 0, 0, 2, 1}));
  SHOW(try_texture(linear(memory, 32), {}, {cudaResViewFormatFloat1, 8}));
  SHOW(try_surface(of(flat)));
  SHOW(try_surface(of(make(f32, {8, 4}, cudaArraySurfaceLoadStore))));
  SHOW(try_surface(of(nullptr)));
  SHOW(try_surface(linear(memory, 64)));
  SHOW(try_surface(pitched(memory, 8, 4, 32)));

  cudaTextureObject_t texture;
  cudaResourceDesc resource = of(bytes);
  cudaTextureDesc how{{cudaAddressModeMirror, cudaAddressModeBorder},
                      cudaFilterModeLinear,
                      cudaReadModeNormalizedFloat,
                      1,
                      {1, 2, 3, 4},
                      0,
                      99,
                      cudaFilterModeLinear,
                      1,
                      2,
                      3,
                      1};
  cudaResourceViewDesc view;
  SHOW(cudaCreateTextureObject(nullptr, &resource, &how, nullptr));
  SHOW(cudaCreateTextureObject(&texture, nullptr, &how, nullptr));
  SHOW(cudaCreateTextureObject(&texture, &resource, nullptr, nullptr));
  SHOW(cudaCreateTextureObject(&texture, &resource, &how, nullptr));
  cudaTextureDesc told{};
  SHOW(cudaGetTextureObjectTextureDesc(&told, texture));
  SHOW(cudaGetTextureObjectResourceDesc(&resource, texture));
  VALUE(resource.res.array.array == bytes);
  SHOW(cudaGetTextureObjectResourceViewDesc(&view, texture));
  SHOW(cudaDestroyTextureObject(texture));
  SHOW(cudaDestroyTextureObject(texture));
  SHOW(cudaGetTextureObjectResourceDesc(&resource, texture));
  SHOW(cudaDestroyTextureObject(0));
  SHOW(cudaDestroySurfaceObject(0));
  SHOW(cudaGetSurfaceObjectResourceDesc(&resource, 0));
}

int main() {
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  arrays();
  copies();
  objects();

  cudaMipmappedArray_t mipmap;
  cudaArray_t level, again;
  cudaMallocMipmappedArray(&mipmap, &u8, {8, 8}, 2);
  cudaGetMipmappedArrayLevel(&level, mipmap, 1);
  cudaGetMipmappedArrayLevel(&again, mipmap, 1);
  VALUE(level == again);
  SHOW(cudaFreeArray(level));
  cudaResourceDesc resource{cudaResourceTypeMipmappedArray};
  resource.res.mipmap.mipmap = mipmap;
  cudaTextureDesc filters_levels{};
  filters_levels.mipmapFilterMode = cudaFilterModeLinear;
  SHOW(try_texture(resource, filters_levels));
  SHOW(try_surface(resource));
  SHOW(cudaFreeMipmappedArray(mipmap));
}
