// Texture and surface objects: from the API's descriptions to a descriptor.
#include <algorithm>
#include <bit>
#include <cmath>

#include "runtime/cudart/images/formats.h"

using namespace ptxemu;
using namespace ptxemu::runtime;

namespace {

using texture::AddressMode;
using texture::Descriptor;
using texture::Encoding;
using texture::Format;
using texture::Packing;
using texture::Shape;
using Tag = Descriptor::Tag;

// An H100's limits for textures over linear memory.
constexpr uint64_t kPitchAlignment = 32;
constexpr uint64_t kWidestPitched = 131072;
constexpr uint64_t kTallestPitched = 65000;
constexpr uint64_t kLargestPitch = 2097120;

uint64_t widest_buffer(const Format& format) {
  return std::min<uint64_t>(1 << 30, (uint64_t{1} << 32) / format.element_bytes());
}

// What an object was made from.
struct ObjectDescription {
  cudaResourceDesc resource{};
  cudaTextureDesc sampling{};
  cudaResourceViewDesc view{};
};

Descriptor over_levels(std::span<const Array> levels) {
  const Array& first = levels.front();
  const Packing packing = first.request.format.packing;
  Descriptor descriptor{.format = first.request.format,
                        .texels = raw(first.texels->start),
                        .shape = first.shape,
                        .level_count = static_cast<uint8_t>(levels.size()),
                        .is_opaque = packing == Packing::Bc4 || packing == Packing::Bc5};
  std::ranges::transform(levels, descriptor.levels.begin(), &Array::level);
  return descriptor;
}

ApiResult<Descriptor> over_memory(const cudaResourceDesc& resource) {
  const auto& [start, channels, width, height, pitch] =
      resource.res.pitch2D;  // the first two are `linear`'s too
  const auto format = format_of(channels);
  if (!format) return format.error();
  if (channels.f > cudaChannelFormatKindFloat) return invalid_value("only an array can have such a format");
  if (start == nullptr || raw(address_of(start)) % kTextureAlignment != 0)
    return invalid_value("its memory must start at a multiple of 512 bytes");

  Descriptor descriptor{.format = *format, .texels = raw(address_of(start))};
  texture::Level& level = descriptor.levels[0];
  if (resource.resType == cudaResourceTypeLinear) {
    const uint64_t texels = resource.res.linear.sizeInBytes / format->element_bytes();
    if (texels > widest_buffer(*format)) return invalid_value("it has too many texels");
    level.size[0] = texels;
    return descriptor;
  }
  if (pitch % kPitchAlignment != 0) return invalid_value("its pitch must be a multiple of 32 bytes");
  if (width > kWidestPitched || height > kTallestPitched || pitch > kLargestPitch)
    return invalid_value("it is too large");
  descriptor.shape = Shape::Plane;
  level = {
      0, 0, static_cast<uint32_t>(pitch), {static_cast<uint32_t>(width), static_cast<uint32_t>(height), 1}};
  return descriptor;
}

ApiResult<> check_context(const ApiCall& call, const Array& array) {
  return require(call.allocator().context_of(*array.texels) == &ApiCall::context(),
                 Status::PeerAccessNotEnabled);
}

ApiResult<Descriptor> over_resource(ApiCall& call, const cudaResourceDesc& resource) {
  switch (resource.resType) {
    case cudaResourceTypeArray: {
      const auto array = images().array(resource.res.array.array, call.record());
      if (!array) return array.error();
      if (auto own = check_context(call, **array); !own) return own.error();
      return over_levels({array->get(), 1});
    }
    case cudaResourceTypeMipmappedArray: {
      const auto levels = images().mipmap(resource.res.mipmap.mipmap, call.record());
      if (!levels) return levels.error();
      if (auto own = check_context(call, (*levels)->front()); !own) return own.error();
      Descriptor descriptor = over_levels(**levels);
      descriptor.is_mipmapped = true;
      return descriptor;
    }
    case cudaResourceTypeLinear:
    case cudaResourceTypePitch2D: return over_memory(resource);
  }
  return invalid_value();
}

// These go by the resource's own format, whatever a view makes of it.
ApiResult<> check_sampling(const Descriptor& texture, const cudaTextureDesc& how) {
  const Format& format = texture.format;
  const bool normalizes = how.readMode == cudaReadModeNormalizedFloat;
  const bool must_normalize =
      !format.is_integer() && format.encoding != Encoding::Float && format.packing != Packing::Rgb10A2;
  if (normalizes != must_normalize && !(format.is_integer() && format.bits < 32))
    return failure_of(cudaErrorInvalidNormSetting, "its read mode does not suit its format");
  if (format.is_integer() && !normalizes && how.filterMode == cudaFilterModeLinear)
    return failure_of(cudaErrorInvalidFilterSetting,
                      "integers can be filtered only if they are read as normalized floats");
  const auto is_mode = [](unsigned mode) { return mode <= cudaAddressModeBorder; };
  return require(std::ranges::all_of(how.addressMode, is_mode) &&
                 static_cast<unsigned>(how.filterMode | how.mipmapFilterMode) <= cudaFilterModeLinear &&
                 (how.seamlessCubemap == 0 || texture.is_cube()));
}

ApiResult<> apply_view(Descriptor& texture, const cudaResourceViewDesc& view) {
  const auto format = format_of(view.format);
  if (!format) return format.error();
  const Shape shape = texture.shape;
  const bool is_layered = shape == Shape::Lines || shape == Shape::Planes || shape == Shape::Cubes;
  const uint64_t side = format->element_side();
  const auto [width, height, depth] = texture.levels[0].size;
  if (texture.format.is_compressed() || format->element_bytes() != texture.format.element_bytes() ||
      view.width != width * side || view.height != (shape <= Shape::Lines ? 0 : height * side) ||
      view.depth != (shape == Shape::Line || shape == Shape::Plane ? 0 : depth) ||
      view.firstMipmapLevel > view.lastMipmapLevel || view.lastMipmapLevel >= texture.level_count ||
      view.firstLayer > view.lastLayer || (is_layered ? view.firstLayer >= depth : view.lastLayer != 0)) {
    return invalid_value("its view does not fit its array");
  }

  texture.format = *format;
  texture.level_count = view.lastMipmapLevel - view.firstMipmapLevel + 1;
  for (unsigned number = 0; number < texture.level_count; ++number) {
    const unsigned own_number = view.firstMipmapLevel + number;
    texture::Level& level = texture.levels[number] = texture.levels[own_number];
    for (const unsigned axis : {0, 1}) {
      const uint64_t unrounded = (axis == 0 ? width : height) * side >> own_number;
      level.size[axis] = std::clamp<uint64_t>(unrounded, 1, level.size[axis] * side);
    }
    if (!is_layered) continue;
    level.offset += view.firstLayer * level.slice_pitch;
    level.size[2] = std::min(view.lastLayer, depth - 1) - view.firstLayer + 1;
  }
  return require(!texture.is_cube() || texture.levels[0].size[2] % 6 == 0);
}

int32_t to_level(float level, float least) {
  return std::isnan(level) ? 0
                           : static_cast<int32_t>(std::clamp<double>(level * texture::kLevelUnit,
                                                                     least * texture::kLevelUnit, 4095));
}

void apply_sampling(Descriptor& texture, const cudaTextureDesc& how) {
  Format& format = texture.format;
  if (format.is_integer() && format.bits < 32 && how.readMode == cudaReadModeNormalizedFloat)
    format.encoding = format.encoding == Encoding::Signed ? Encoding::Snorm : Encoding::Unorm;
  if (format.encoding == Encoding::Unorm && format.bits == 8 && how.sRGB != 0)
    format.encoding = Encoding::Srgb;

  texture::Sampling& sampling = texture.sampling;
  sampling = {.normalized = how.normalizedCoords != 0 || texture.level_count > 1 || texture.is_cube(),
              .filters = how.filterMode == cudaFilterModeLinear && !format.is_integer(),
              .filters_levels = how.mipmapFilterMode == cudaFilterModeLinear && texture.is_mipmapped &&
                                !format.is_integer(),
              .seamless = how.seamlessCubemap != 0,
              .anisotropic = how.maxAnisotropy > 1,
              .level_bias = to_level(how.mipmapLevelBias, -16),
              .least_level = to_level(how.minMipmapLevelClamp, 0),
              .greatest_level = to_level(how.maxMipmapLevelClamp, 0)};
  for (unsigned axis = 0; axis < 3; ++axis) {
    const auto mode = static_cast<AddressMode>(how.addressMode[axis]);
    const bool is_allowed = mode == AddressMode::Border || how.normalizedCoords != 0 || texture.is_cube();
    sampling.address_modes[axis] = is_allowed ? mode : AddressMode::Clamp;
  }
  for (unsigned i = 0; i < format.channels; ++i)
    sampling.border[i] = texture::border_code(format.channel(i), std::bit_cast<uint32_t>(how.borderColor[i]));
}

ApiResult<> create(ApiCall& call, unsigned long long* out, const Descriptor& descriptor,
                   const ObjectDescription& request) {
  if (auto allowed = call.device().captures().check_unsafe_call(); !allowed) return allowed;
  return give_result(out, images().make_object(descriptor, request, call.record()));
}

cudaError_t destroy(ApiName name, uint64_t handle, Tag tag) {
  return device_api(name, unsafe([&](ApiCall& call) {
                      images().destroy_object(handle, tag, call.record());
                      return ApiResult<>{};
                    }));
}

template <class Part>
cudaError_t recall(ApiName name, Part* out, uint64_t handle, Tag tag, Part ObjectDescription::*part) {
  return device_api(name, [&](ApiCall&) -> ApiResult<> {
    const auto object = images().object(handle, tag);
    if (!object) return invalid_value();
    return give(out, std::any_cast<const ObjectDescription&>(object->request).*part);
  });
}

}  // namespace

cudaError_t cudaCreateTextureObject(cudaTextureObject_t* object, const cudaResourceDesc* resource,
                                    const cudaTextureDesc* how, const cudaResourceViewDesc* view) {
  return device_api(__func__, [&](ApiCall& call) -> ApiResult<> {
    if (object == nullptr || resource == nullptr) return invalid_value();
    if (how == nullptr) return Failure{Status::InvalidHandle};
    auto texture = over_resource(call, *resource);
    if (!texture) return texture.error();
    if (auto valid = check_sampling(*texture, *how); !valid) return valid;
    if (view != nullptr && resource->resType <= cudaResourceTypeMipmappedArray) {
      if (auto applied = apply_view(*texture, *view); !applied) return applied;
    }
    apply_sampling(*texture, *how);
    return create(call, object, *texture,
                  {*resource, *how, view != nullptr ? *view : cudaResourceViewDesc{}});
  });
}

cudaError_t cudaCreateSurfaceObject(cudaSurfaceObject_t* object, const cudaResourceDesc* resource) {
  return device_api(__func__, [&](ApiCall& call) -> ApiResult<> {
    if (object == nullptr || resource == nullptr || resource->resType != cudaResourceTypeArray)
      return invalid_value();
    auto surface = over_resource(call, *resource);
    if (!surface) return surface.error();
    if (surface->format.is_compressed()) return invalid_value();
    surface->tag = Tag::Surface;
    return create(call, object, *surface, {*resource});
  });
}

cudaError_t cudaDestroyTextureObject(cudaTextureObject_t object) {
  return destroy(__func__, object, Tag::Texture);
}

cudaError_t cudaDestroySurfaceObject(cudaSurfaceObject_t object) {
  return destroy(__func__, object, Tag::Surface);
}

cudaError_t cudaGetTextureObjectResourceDesc(cudaResourceDesc* resource, cudaTextureObject_t object) {
  return recall(__func__, resource, object, Tag::Texture, &ObjectDescription::resource);
}

cudaError_t cudaGetTextureObjectTextureDesc(cudaTextureDesc* how, cudaTextureObject_t object) {
  return recall(__func__, how, object, Tag::Texture, &ObjectDescription::sampling);
}

cudaError_t cudaGetTextureObjectResourceViewDesc(cudaResourceViewDesc* view, cudaTextureObject_t object) {
  return recall(__func__, view, object, Tag::Texture, &ObjectDescription::view);
}

cudaError_t cudaGetSurfaceObjectResourceDesc(cudaResourceDesc* resource, cudaSurfaceObject_t object) {
  return recall(__func__, resource, object, Tag::Surface, &ObjectDescription::resource);
}

cudaError_t cudaDeviceGetTexture1DLinearMaxWidth(size_t* texels, const cudaChannelFormatDesc* channels,
                                                 int device) {
  return api(__func__, [&](ApiCall&) -> ApiResult<> {
    if (auto exists = check_device(device); !exists) return exists;
    if (channels == nullptr) return invalid_value();
    const auto format = format_of(*channels);
    if (!format) return format.error();
    return give(texels, widest_buffer(*format));
  });
}
