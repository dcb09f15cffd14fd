#include "runtime/cudart/images/formats.h"

#include "runtime/core/process.h"

namespace ptxemu::runtime {
namespace {

using texture::Encoding;
using texture::Format;
using texture::Packing;

constexpr uint8_t kChannelCounts[] = {1, 2, 4};

// In the order of cudaChannelFormatKind.
constexpr Format kCompressed[] = {
    {Encoding::Unorm, Packing::Bc1, 4, 8},  {Encoding::Srgb, Packing::Bc1, 4, 8},
    {Encoding::Unorm, Packing::Bc2, 4, 8},  {Encoding::Srgb, Packing::Bc2, 4, 8},
    {Encoding::Unorm, Packing::Bc3, 4, 8},  {Encoding::Srgb, Packing::Bc3, 4, 8},
    {Encoding::Unorm, Packing::Bc4, 1, 16}, {Encoding::Snorm, Packing::Bc4, 1, 16},
    {Encoding::Unorm, Packing::Bc5, 2, 16}, {Encoding::Snorm, Packing::Bc5, 2, 16},
};

Failure unsupported_compression() { return unsupported("BC6H and BC7 textures are not supported"); }

cudaChannelFormatDesc channels_of(const Format& format, cudaChannelFormatKind kind) {
  if (format.packing == Packing::Rgb10A2) return {10, 10, 10, 2, kind};
  const auto bits = [&](unsigned channel) {
    return channel >= format.channels ? 0 : format.is_compressed() ? 8 : format.bits;
  };
  return {bits(0), bits(1), bits(2), bits(3), kind};
}

// What a description means, if its channels agree with it.
std::optional<Format> implied_format(const cudaChannelFormatDesc& channels) {
  const int kind = channels.f;
  if (kind >= cudaChannelFormatKindSigned && kind <= cudaChannelFormatKindFloat) {
    constexpr Encoding kEncodings[] = {Encoding::Signed, Encoding::Unsigned, Encoding::Float};
    if (channels.x != 32 && channels.x != 16 && (channels.x != 8 || kind == cudaChannelFormatKindFloat))
      return std::nullopt;
    return Format{kEncodings[kind], Packing::Plain,
                  kChannelCounts[channels.z != 0   ? 2
                                 : channels.y != 0 ? 1
                                                   : 0],
                  static_cast<uint8_t>(channels.x)};
  }
  if (const unsigned index = kind - cudaChannelFormatKindUnsignedNormalized8X1; index < 12) {
    return Format{index < 6 ? Encoding::Unorm : Encoding::Snorm, Packing::Plain, kChannelCounts[index % 3],
                  static_cast<uint8_t>(index % 6 < 3 ? 8 : 16)};
  }
  if (const unsigned index = kind - cudaChannelFormatKindUnsignedBlockCompressed1;
      index < std::size(kCompressed))
    return kCompressed[index];
  if (kind == cudaChannelFormatKindUnsignedNormalized1010102)
    return Format{Encoding::Unorm, Packing::Rgb10A2, 4, 10};
  return std::nullopt;
}

}  // namespace

Images& images() { return Process::get().active_device().images; }

ApiResult<Format> format_of(const cudaChannelFormatDesc& channels) {
  if (channels.f == cudaChannelFormatKindNV12) return unsupported("planar video formats are not supported");
  if (channels.f >= cudaChannelFormatKindUnsignedBlockCompressed6H &&
      channels.f <= cudaChannelFormatKindUnsignedBlockCompressed7SRGB)
    return unsupported_compression();
  if (const std::optional<Format> format = implied_format(channels)) {
    const auto [x, y, z, w, kind] = channels_of(*format, channels.f);
    if (x == channels.x && y == channels.y && z == channels.z && w == channels.w) return *format;
  }
  return failure_of(cudaErrorInvalidChannelDescriptor,
                    "a texel has 1, 2 or 4 channels, all of 8, 16 or 32 bits");
}

ApiResult<Format> format_of(cudaResourceViewFormat view) {
  constexpr texture::Channel kPlain[] = {
      {Encoding::Unsigned, 8},  {Encoding::Signed, 8},  {Encoding::Unsigned, 16}, {Encoding::Signed, 16},
      {Encoding::Unsigned, 32}, {Encoding::Signed, 32}, {Encoding::Float, 16},    {Encoding::Float, 32}};
  if (const unsigned index = view - cudaResViewFormatUnsignedChar1; index < 3 * std::size(kPlain))
    return Format{kPlain[index / 3].encoding, Packing::Plain, kChannelCounts[index % 3],
                  kPlain[index / 3].bits};
  if (const unsigned index = view - cudaResViewFormatUnsignedBlockCompressed1; index < 7)
    return kCompressed[index < 3 ? 2 * index : index + 3];
  if (view >= cudaResViewFormatUnsignedBlockCompressed6H && view <= cudaResViewFormatUnsignedBlockCompressed7)
    return unsupported_compression();
  return invalid_value();
}

cudaChannelFormatDesc channels_of(const ArrayRequest& array) {
  return channels_of(array.format, static_cast<cudaChannelFormatKind>(array.format_name));
}

}  // namespace ptxemu::runtime
