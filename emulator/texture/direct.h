// Most kernels use a texture as a plain array: each fetch is one texel inside it, at its centre if the
// texture filters. This finds such a texel in a few steps. The sampler would give the same.
#pragma once

#include <algorithm>
#include <bit>
#include <cstring>

#include "emulator/numerics/format.h"
#include "emulator/texture/sampler.h"

namespace ptxemu::texture {

class DirectReader {
 public:
  static constexpr uint64_t kNone = ~uint64_t{0};

  // For fetches without offsets.
  static bool suits(const Descriptor& texture, const FetchForm& form) {
    const Format& format = texture.format;
    const auto [width, height, depth] = texture.levels[0].size;
    const bool is_f32 = format.encoding == Encoding::Float && format.bits == 32;
    if (texture.level_count != 1 || format.packing != Packing::Plain || form.gathers) return false;
    if (form.geometry != Geometry::Line && form.geometry != Geometry::Plane) return false;
    if (form.is_integer) return form.detail == Detail::Base;
    return (is_f32 || !texture.sampling.filters) && !texture.sampling.filters_levels &&
           (form.geometry == Geometry::Plane || !texture.sampling.filters ||
            texture.sampling.address_modes[1] == AddressMode::Clamp) &&
           (!texture.sampling.normalized || std::max(width, height) <= kLargestNormalized);
  }

  DirectReader(const Descriptor& texture, const FetchForm& form)
      : format_(texture.format),
        level_(texture.levels[0]),
        element_bytes_(format_.element_bytes()),
        is_integer_(form.is_integer),
        has_rows_(form.geometry == Geometry::Plane),
        normalized_(texture.sampling.normalized),
        filters_(texture.sampling.filters && !form.is_integer) {}

  // The texel's offset, or kNone if the fetch is not such a one.
  uint64_t locate(uint32_t x, uint32_t y) const {
    const uint64_t column = index_of(x, level_.size[0]);
    const uint64_t row = has_rows_ ? index_of(y, level_.size[1]) : 0;
    if (column >= level_.size[0] || row >= level_.size[1]) return kNone;
    return level_.offset + row * level_.row_pitch + column * element_bytes_;
  }

  // Whether a texel is one word, and is its own result.
  bool only_copies() const { return element_bytes_ == sizeof(uint32_t) && format_.bits == 32; }
  bool is_changed_by_filter(uint32_t bits) const {
    return filters_ && (numerics::kF32.is_subnormal(bits) || numerics::kF32.is_nan(bits));
  }

  // False if a filter would change the texel.
  bool read(const std::byte* element, Texel& texel) const {
    texel = format_.bits == 32 ? Texel{} : unpack(format_, element);
    for (unsigned i = 0; i < format_.channels; ++i) {
      if (format_.bits != 32) {
        texel[i] = value_of(format_.channel(i), texel[i]);
        continue;
      }
      std::memcpy(&texel[i], element + i * sizeof texel[i], sizeof texel[i]);
      if (is_changed_by_filter(texel[i])) return false;
    }
    return true;
  }

 private:
  static constexpr uint32_t kLargestNormalized = 8192;  // whose coordinates have 21 bits

  uint64_t index_of(uint32_t coordinate, uint32_t size) const {
    if (is_integer_) return coordinate;
    if (coordinate >= std::bit_cast<uint32_t>(0x1p20F)) return kNone;  // negative numbers and NaNs too
    const auto value = std::bit_cast<float>(coordinate);
    const int64_t halves =
        normalized_ ? static_cast<int64_t>(value * 0x1p21F) * size >> 12 : static_cast<int64_t>(value * 512);
    return !filters_ || (halves + 1) / 2 % kWholeWeight == kWholeWeight / 2 ? halves / 512 : kNone;
  }

  Format format_;
  Level level_;
  uint32_t element_bytes_;
  bool is_integer_;
  bool has_rows_;
  bool normalized_;
  bool filters_;
};

}  // namespace ptxemu::texture
