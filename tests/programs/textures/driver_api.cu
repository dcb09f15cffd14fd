// Arrays, textures and surfaces through the driver API, with kernels that the runtime launches.
// nvcc: -lcuda
// ptxemu: --check none
#include <cuda.h>

#include <cstdio>
#include <initializer_list>

#define SHOW(...) std::printf("%s: %d\n", #__VA_ARGS__, static_cast<int>(__VA_ARGS__))

__global__ void fetch(cudaTextureObject_t texture, float level) {
  const uint4 texel = tex2DLod<uint4>(texture, 0.3f, 0.6f, level);
  printf("%08x %08x %08x %08x\n", texel.x, texel.y, texel.z, texel.w);
}

__global__ void paint(cudaSurfaceObject_t surface) {
  surf2Dwrite(0x01020304U * (threadIdx.x + 7 * threadIdx.y), surface, 4 * threadIdx.x, threadIdx.y);
}

CUresult try_array(CUDA_ARRAY3D_DESCRIPTOR wanted) {
  CUarray array;
  if (const CUresult result = cuArray3DCreate(&array, &wanted)) return result;
  CUDA_ARRAY3D_DESCRIPTOR got{};
  CUDA_ARRAY_DESCRIPTOR flat{};
  cuArray3DGetDescriptor(&got, array);
  std::printf("[%zu %zu %zu format %x x %u flags %u; 2D: %d] ", got.Width, got.Height, got.Depth, got.Format,
              got.NumChannels, got.Flags, cuArrayGetDescriptor(&flat, array));
  return cuArrayDestroy(array);
}

CUresult try_texture(const CUDA_RESOURCE_DESC& resource, unsigned flags, CUfilter_mode filter,
                     float level = 0) {
  CUDA_TEXTURE_DESC how{
      {CU_TR_ADDRESS_MODE_CLAMP, CU_TR_ADDRESS_MODE_CLAMP}, filter, flags, 1, filter, 0, 0, 9};
  CUtexObject texture;
  if (const CUresult result = cuTexObjectCreate(&texture, &resource, &how, nullptr)) return result;
  CUDA_RESOURCE_DESC told{};
  cuTexObjectGetResourceDesc(&told, texture);
  cuTexObjectGetTextureDesc(&how, texture);
  fetch<<<1, 1>>>(texture, level);
  cudaDeviceSynchronize();
  std::printf("[type %d, flags %x] ", told.resType, how.flags);
  return cuTexObjectDestroy(texture);
}

int main() {
  cudaFree(nullptr);
  SHOW(try_array({4, 0, 0, CU_AD_FORMAT_HALF, 2}));
  SHOW(try_array({4, 4, 0, CU_AD_FORMAT_SIGNED_INT16, 4, CUDA_ARRAY3D_SURFACE_LDST}));
  SHOW(try_array({4, 4, 6, CU_AD_FORMAT_FLOAT, 1, CUDA_ARRAY3D_CUBEMAP}));
  SHOW(try_array({4, 4, 0, CU_AD_FORMAT_SNORM_INT8X2, 2}));
  SHOW(try_array({4, 4, 0, CU_AD_FORMAT_SNORM_INT8X2, 1}));
  SHOW(try_array({8, 8, 0, CU_AD_FORMAT_BC5_UNORM, 2}));
  SHOW(try_array({4, 4, 0, CU_AD_FORMAT_UNORM_INT_101010_2, 4}));
  SHOW(try_array({4, 4, 0, CU_AD_FORMAT_FLOAT, 3}));
  SHOW(try_array({0, 4, 0, CU_AD_FORMAT_FLOAT, 1}));
  SHOW(try_array({4, 4, 0, static_cast<CUarray_format>(0), 1}));
  SHOW(cuArrayDestroy(nullptr));
  SHOW(cuMipmappedArrayDestroy(nullptr));

  CUDA_RESOURCE_DESC levels{CU_RESOURCE_TYPE_MIPMAPPED_ARRAY};
  const CUDA_ARRAY3D_DESCRIPTOR shape{8, 8, 0, CU_AD_FORMAT_UNSIGNED_INT8, 4, CUDA_ARRAY3D_SURFACE_LDST};
  SHOW(cuMipmappedArrayCreate(&levels.res.mipmap.hMipmappedArray, &shape, 2));
  CUDA_RESOURCE_DESC level{CU_RESOURCE_TYPE_ARRAY};
  for (const unsigned number : {0, 1}) {
    SHOW(cuMipmappedArrayGetLevel(&level.res.array.hArray, levels.res.mipmap.hMipmappedArray, number));
    CUsurfObject surface;
    SHOW(cuSurfObjectCreate(&surface, &level));
    paint<<<1, dim3(8 >> number, 8 >> number)>>>(surface);
    CUDA_RESOURCE_DESC told{};
    SHOW(cuSurfObjectGetResourceDesc(&told, surface));
    SHOW(told.res.array.hArray == level.res.array.hArray);
    SHOW(cuSurfObjectDestroy(surface));
  }
  SHOW(try_texture(level, CU_TRSF_READ_AS_INTEGER, CU_TR_FILTER_MODE_POINT));
  SHOW(try_texture(level, CU_TRSF_SRGB | CU_TRSF_NORMALIZED_COORDINATES, CU_TR_FILTER_MODE_LINEAR));
  SHOW(try_texture(levels, CU_TRSF_NORMALIZED_COORDINATES, CU_TR_FILTER_MODE_LINEAR, 0.4f));
  SHOW(try_texture(level, 0x1000, CU_TR_FILTER_MODE_POINT));
  SHOW(cuMipmappedArrayDestroy(levels.res.mipmap.hMipmappedArray));

  CUDA_RESOURCE_DESC pitched{CU_RESOURCE_TYPE_PITCH2D};
  pitched.res.pitch2D = {0, CU_AD_FORMAT_FLOAT, 2, 4, 4, 32};
  cuMemAlloc(&pitched.res.pitch2D.devPtr, 128);
  cuMemsetD32(pitched.res.pitch2D.devPtr, 0x40490fdb, 32);
  SHOW(try_texture(pitched, 0, CU_TR_FILTER_MODE_LINEAR));
  SHOW(try_texture(pitched, CU_TRSF_READ_AS_INTEGER, CU_TR_FILTER_MODE_LINEAR));
  pitched.res.pitch2D.format = CU_AD_FORMAT_SIGNED_INT32;
  SHOW(try_texture(pitched, 0, CU_TR_FILTER_MODE_POINT));
  pitched.res.pitch2D.format = CU_AD_FORMAT_UNORM_INT16X2;
  SHOW(try_texture(pitched, CU_TRSF_READ_AS_INTEGER, CU_TR_FILTER_MODE_POINT));
  SHOW(try_texture(pitched, 0, CU_TR_FILTER_MODE_POINT));
  size_t width = 0;
  SHOW(cuDeviceGetTexture1DLinearMaxWidth(&width, CU_AD_FORMAT_FLOAT, 2, 0));
  SHOW(width);
}
