// Arrays, and texture and surface objects.
#include <algorithm>
#include <cstring>
#include <iterator>

#include "runtime/core/handle_table.h"
#include "runtime/driver/api.h"

using namespace ptxemu::runtime;
using namespace ptxemu::runtime::driver;

namespace {

// A run of the driver's formats, and the runtime's kinds that they are.
struct FormatRun {
  CUarray_format first;
  int count;
  cudaChannelFormatKind first_kind;
};
constexpr FormatRun kNamedFormats[] = {
    {CU_AD_FORMAT_UNORM_INT8X1, 12, cudaChannelFormatKindUnsignedNormalized8X1},
    {CU_AD_FORMAT_BC1_UNORM, 14, cudaChannelFormatKindUnsignedBlockCompressed1},
    {CU_AD_FORMAT_UNORM_INT_101010_2, 1, cudaChannelFormatKindUnsignedNormalized1010102},
    {CU_AD_FORMAT_NV12, 1, cudaChannelFormatKindNV12},
};

struct PlainFormat {
  CUarray_format format;
  int bits;
  cudaChannelFormatKind kind;
};
constexpr PlainFormat kPlainFormats[] = {
    {CU_AD_FORMAT_UNSIGNED_INT8, 8, cudaChannelFormatKindUnsigned},
    {CU_AD_FORMAT_UNSIGNED_INT16, 16, cudaChannelFormatKindUnsigned},
    {CU_AD_FORMAT_UNSIGNED_INT32, 32, cudaChannelFormatKindUnsigned},
    {CU_AD_FORMAT_SIGNED_INT8, 8, cudaChannelFormatKindSigned},
    {CU_AD_FORMAT_SIGNED_INT16, 16, cudaChannelFormatKindSigned},
    {CU_AD_FORMAT_SIGNED_INT32, 32, cudaChannelFormatKindSigned},
    {CU_AD_FORMAT_HALF, 16, cudaChannelFormatKindFloat},
    {CU_AD_FORMAT_FLOAT, 32, cudaChannelFormatKindFloat},
};

// What is no format becomes a description that the runtime refuses.
cudaChannelFormatDesc channels_of(CUarray_format format, unsigned count) {
  const auto described = [&](int bits, cudaChannelFormatKind kind) {
    const auto channel = [&](unsigned index) { return index < count && count <= 4 ? bits : 0; };
    return cudaChannelFormatDesc{channel(0), channel(1), channel(2), channel(3), kind};
  };
  if (format == CU_AD_FORMAT_UNORM_INT_101010_2 && count == 4)
    return {10, 10, 10, 2, cudaChannelFormatKindUnsignedNormalized1010102};
  for (const PlainFormat& plain : kPlainFormats) {
    if (plain.format == format) return described(plain.bits, plain.kind);
  }
  for (const FormatRun& run : kNamedFormats) {
    const int index = format - run.first;
    const bool is_wide = run.first == CU_AD_FORMAT_UNORM_INT8X1 && index % 6 >= 3;
    if (index >= 0 && index < run.count)
      return described(is_wide ? 16 : 8, static_cast<cudaChannelFormatKind>(run.first_kind + index));
  }
  const bool is_video = format >= CU_AD_FORMAT_P010 && format <= CU_AD_FORMAT_YUV444_16bit_SemiPlanar;
  return described(0, is_video ? cudaChannelFormatKindNV12 : cudaChannelFormatKindNone);
}

void describe(const cudaChannelFormatDesc& channels, CUarray_format& format, unsigned& count) {
  count = channels.z != 0 ? 4 : channels.y != 0 ? 2 : 1;
  for (const PlainFormat& plain : kPlainFormats) {
    if (plain.bits == channels.x && plain.kind == channels.f) format = plain.format;
  }
  for (const FormatRun& run : kNamedFormats) {
    const int index = channels.f - run.first_kind;
    if (index >= 0 && index < run.count) format = static_cast<CUarray_format>(run.first + index);
  }
}

cudaArray_t twin(CUarray array) { return reinterpret_cast<cudaArray_t>(array); }
cudaMipmappedArray_t twin(CUmipmappedArray mipmap) { return reinterpret_cast<cudaMipmappedArray_t>(mipmap); }

cudaError_t create_array(CUarray* array, const CUDA_ARRAY3D_DESCRIPTOR& shape) {
  const cudaChannelFormatDesc channels = channels_of(shape.Format, shape.NumChannels);
  return cudaMalloc3DArray(as<cudaArray_t>(array), &channels, {shape.Width, shape.Height, shape.Depth},
                           shape.Flags);
}

cudaError_t describe_array(CUarray array, CUDA_ARRAY3D_DESCRIPTOR& shape) {
  cudaChannelFormatDesc channels{};
  cudaExtent size{};
  unsigned flags = 0;
  if (const cudaError_t error = cudaArrayGetInfo(&channels, &size, &flags, twin(array))) return error;
  shape = {size.width, size.height, size.depth, {}, 0, flags};
  describe(channels, shape.Format, shape.NumChannels);
  return cudaSuccess;
}

cudaResourceDesc to_runtime(const CUDA_RESOURCE_DESC& resource) {
  cudaResourceDesc twin_resource{static_cast<cudaResourceType>(resource.resType)};
  const auto& [start, format, count, width, height, pitch] = resource.res.pitch2D;
  // The other kinds of resource are the first fields of this one.
  twin_resource.res.pitch2D = {pointer(start), channels_of(format, count), width, height, pitch};
  return twin_resource;
}

template <class Ask>
cudaError_t tell_resource(CUDA_RESOURCE_DESC* out, Ask ask) {
  cudaResourceDesc known{};
  if (const cudaError_t error = ask(&known)) return error;
  CUDA_RESOURCE_DESC resource{static_cast<CUresourcetype>(known.resType)};
  const auto& [start, channels, width, height, pitch] = known.res.pitch2D;
  resource.res.pitch2D.devPtr = reinterpret_cast<CUdeviceptr>(start);
  if (known.resType >= cudaResourceTypeLinear) {
    resource.res.pitch2D = {resource.res.pitch2D.devPtr, {}, 0, width, height, pitch};
    describe(channels, resource.res.pitch2D.format, resource.res.pitch2D.numChannels);
  }
  return answer(out, resource);
}

// The runtime wants the read mode that the format allows; the driver ignores one that it does not.
cudaError_t choose_read_mode(const cudaResourceDesc& resource, bool as_integer, cudaTextureReadMode& mode) {
  cudaChannelFormatDesc channels = resource.res.linear.desc;
  cudaArray_t array = resource.res.array.array;
  if (resource.resType == cudaResourceTypeMipmappedArray) {
    if (const cudaError_t error = cudaGetMipmappedArrayLevel(&array, resource.res.mipmap.mipmap, 0))
      return error;
  }
  if (resource.resType <= cudaResourceTypeMipmappedArray) {
    if (const cudaError_t error = cudaGetChannelDesc(&channels, array)) return error;
  }
  const bool normalizes = channels.f < cudaChannelFormatKindFloat
                              ? channels.x < 32 && !as_integer
                              : channels.f != cudaChannelFormatKindFloat && channels.x != 10;
  mode = normalizes ? cudaReadModeNormalizedFloat : cudaReadModeElementType;
  return cudaSuccess;
}

// By texture object. The runtime's read mode cannot tell whether a float format had CU_TRSF_READ_AS_INTEGER.
ptxemu::runtime::HandleTable<unsigned> given_flags;

constexpr unsigned kTextureFlags = CU_TRSF_READ_AS_INTEGER | CU_TRSF_NORMALIZED_COORDINATES | CU_TRSF_SRGB |
                                   CU_TRSF_DISABLE_TRILINEAR_OPTIMIZATION | CU_TRSF_SEAMLESS_CUBEMAP;

}  // namespace

CUresult cuArrayCreate(CUarray* array, const CUDA_ARRAY_DESCRIPTOR* shape) {
  return forward(__func__, [&] {
    return shape == nullptr
               ? cudaErrorInvalidValue
               : create_array(array, {shape->Width, shape->Height, 0, shape->Format, shape->NumChannels, 0});
  });
}

CUresult cuArray3DCreate(CUarray* array, const CUDA_ARRAY3D_DESCRIPTOR* shape) {
  return forward(__func__,
                 [&] { return shape == nullptr ? cudaErrorInvalidValue : create_array(array, *shape); });
}

CUresult cuArrayGetDescriptor(CUDA_ARRAY_DESCRIPTOR* out, CUarray array) {
  return forward_handle(__func__, [&] {
    CUDA_ARRAY3D_DESCRIPTOR shape{};
    if (const cudaError_t error = describe_array(array, shape)) return error;
    return answer(out, CUDA_ARRAY_DESCRIPTOR{shape.Width, shape.Height, shape.Format, shape.NumChannels});
  });
}

CUresult cuArray3DGetDescriptor(CUDA_ARRAY3D_DESCRIPTOR* out, CUarray array) {
  return forward_handle(__func__,
                        [&] { return out == nullptr ? cudaErrorInvalidValue : describe_array(array, *out); });
}

CUresult cuArrayDestroy(CUarray array) {
  return forward_handle(moves_or_frees(__func__), [&] {
    return array == nullptr ? cudaErrorInvalidResourceHandle : cudaFreeArray(twin(array));
  });
}

CUresult cuMipmappedArrayCreate(CUmipmappedArray* mipmap, const CUDA_ARRAY3D_DESCRIPTOR* shape,
                                unsigned levels) {
  return forward(__func__, [&] {
    if (shape == nullptr) return cudaErrorInvalidValue;
    const cudaChannelFormatDesc channels = channels_of(shape->Format, shape->NumChannels);
    return cudaMallocMipmappedArray(as<cudaMipmappedArray_t>(mipmap), &channels,
                                    {shape->Width, shape->Height, shape->Depth}, levels, shape->Flags);
  });
}

CUresult cuMipmappedArrayGetLevel(CUarray* array, CUmipmappedArray mipmap, unsigned level) {
  return forward(__func__,
                 [&] { return cudaGetMipmappedArrayLevel(as<cudaArray_t>(array), twin(mipmap), level); });
}

CUresult cuMipmappedArrayDestroy(CUmipmappedArray mipmap) {
  return forward_handle(moves_or_frees(__func__), [&] {
    return mipmap == nullptr ? cudaErrorInvalidResourceHandle : cudaFreeMipmappedArray(twin(mipmap));
  });
}

CUresult cuTexObjectCreate(CUtexObject* object, const CUDA_RESOURCE_DESC* resource,
                           const CUDA_TEXTURE_DESC* how, const CUDA_RESOURCE_VIEW_DESC* view) {
  return forward(__func__, [&] {
    if (resource == nullptr || how == nullptr || (how->flags & ~kTextureFlags) != 0)
      return cudaErrorInvalidValue;
    const auto has = [&](unsigned flag) { return (how->flags & flag) != 0 ? 1 : 0; };
    const cudaResourceDesc twin_resource = to_runtime(*resource);
    cudaTextureDesc twin_how{.filterMode = static_cast<cudaTextureFilterMode>(how->filterMode),
                             .sRGB = has(CU_TRSF_SRGB),
                             .normalizedCoords = has(CU_TRSF_NORMALIZED_COORDINATES),
                             .maxAnisotropy = how->maxAnisotropy,
                             .mipmapFilterMode = static_cast<cudaTextureFilterMode>(how->mipmapFilterMode),
                             .mipmapLevelBias = how->mipmapLevelBias,
                             .minMipmapLevelClamp = how->minMipmapLevelClamp,
                             .maxMipmapLevelClamp = how->maxMipmapLevelClamp,
                             .disableTrilinearOptimization = has(CU_TRSF_DISABLE_TRILINEAR_OPTIMIZATION),
                             .seamlessCubemap = has(CU_TRSF_SEAMLESS_CUBEMAP)};
    std::memcpy(twin_how.addressMode, how->addressMode, sizeof how->addressMode);
    std::ranges::copy(how->borderColor, twin_how.borderColor);
    if (const cudaError_t error =
            choose_read_mode(twin_resource, has(CU_TRSF_READ_AS_INTEGER) != 0, twin_how.readMode))
      return error;
    if (resource->resType == CU_RESOURCE_TYPE_LINEAR) twin_how.filterMode = cudaFilterModePoint;

    const cudaError_t error =
        cudaCreateTextureObject(object, &twin_resource, &twin_how, as<const cudaResourceViewDesc>(view));
    if (error == cudaSuccess) given_flags.add_as(pointer(*object), std::make_shared<unsigned>(how->flags));
    return error == cudaErrorInvalidFilterSetting
               ? not_supported("linear filtering of texels that are read as integers is not supported")
               : error;
  });
}

CUresult cuTexObjectGetTextureDesc(CUDA_TEXTURE_DESC* out, CUtexObject object) {
  return forward(__func__, [&] {
    cudaTextureDesc known{};
    if (const cudaError_t error = cudaGetTextureObjectTextureDesc(&known, object)) return error;
    const auto flag = [](int is_set, unsigned value) { return is_set != 0 ? value : 0; };
    CUDA_TEXTURE_DESC how{
        .filterMode = static_cast<CUfilter_mode>(known.filterMode),
        .flags = flag(known.readMode == cudaReadModeElementType ? 1 : 0, CU_TRSF_READ_AS_INTEGER) |
                 flag(known.normalizedCoords, CU_TRSF_NORMALIZED_COORDINATES) |
                 flag(known.sRGB, CU_TRSF_SRGB) |
                 flag(known.disableTrilinearOptimization, CU_TRSF_DISABLE_TRILINEAR_OPTIMIZATION) |
                 flag(known.seamlessCubemap, CU_TRSF_SEAMLESS_CUBEMAP),
        .maxAnisotropy = known.maxAnisotropy,
        .mipmapFilterMode = static_cast<CUfilter_mode>(known.mipmapFilterMode),
        .mipmapLevelBias = known.mipmapLevelBias,
        .minMipmapLevelClamp = known.minMipmapLevelClamp,
        .maxMipmapLevelClamp = known.maxMipmapLevelClamp};
    std::memcpy(how.addressMode, known.addressMode, sizeof how.addressMode);
    std::ranges::copy(known.borderColor, how.borderColor);
    if (const auto flags = given_flags.find(pointer(object))) how.flags = *flags;
    return answer(out, how);
  });
}

CUresult cuTexObjectGetResourceDesc(CUDA_RESOURCE_DESC* out, CUtexObject object) {
  return forward(__func__, [&] {
    return tell_resource(
        out, [&](cudaResourceDesc* known) { return cudaGetTextureObjectResourceDesc(known, object); });
  });
}

CUresult cuTexObjectDestroy(CUtexObject object) {
  given_flags.remove(pointer(object));
  return forward(__func__, [&] { return cudaDestroyTextureObject(object); });
}

CUresult cuSurfObjectCreate(CUsurfObject* object, const CUDA_RESOURCE_DESC* resource) {
  return forward(__func__, [&] {
    if (resource == nullptr) return cudaErrorInvalidValue;
    const cudaResourceDesc twin_resource = to_runtime(*resource);
    return cudaCreateSurfaceObject(object, &twin_resource);
  });
}

CUresult cuSurfObjectGetResourceDesc(CUDA_RESOURCE_DESC* out, CUsurfObject object) {
  return forward(__func__, [&] {
    return tell_resource(
        out, [&](cudaResourceDesc* known) { return cudaGetSurfaceObjectResourceDesc(known, object); });
  });
}

CUresult cuDeviceGetTexture1DLinearMaxWidth(size_t* texels, CUarray_format format, unsigned count,
                                            CUdevice device) {
  return forward_handle(__func__, [&] {
    const cudaChannelFormatDesc channels = channels_of(format, count);
    return cudaDeviceGetTexture1DLinearMaxWidth(texels, &channels, device);
  });
}
