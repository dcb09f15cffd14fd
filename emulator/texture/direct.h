// Most kernels use a texture as a plain array: each fetch is one texel inside it, at its centre if the
// texture filters. This finds such a texel in a few steps. The sampler would give the same.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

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

  // Each texel's offset, or kNone if its fetch is not such a one. The loops have no branch, so as to
  // vectorise.
  template <size_t kCount>
  void locate(const std::array<uint32_t, kCount>& x, const std::array<uint32_t, kCount>& y,
              std::array<uint64_t, kCount>& offsets) const {
    const auto [width, height, depth] = level_.size;
    const auto columns = indices_of(x, width);
    const auto rows = has_rows_ ? indices_of(y, height) : std::array<uint32_t, kCount>{};
    for (size_t i = 0; i < kCount; ++i) {
      const uint64_t offset =
          level_.offset + uint64_t{rows[i]} * level_.row_pitch + uint64_t{columns[i]} * element_bytes_;
      offsets[i] = offset | (columns[i] >= width ? kNone : 0) | (rows[i] >= height ? kNone : 0);
    }
  }

  // Whether a texel is one word, and is its own result.
  bool only_copies() const { return element_bytes_ == sizeof(uint32_t) && format_.bits == 32; }
  bool filters() const { return filters_; }
  // A subnormal or a NaN.
  static bool is_changed_by_filter(uint32_t bits) {
    const uint32_t magnitude = bits & ~(1U << 31);
    return magnitude - 1 < 0x7f'ffff || magnitude > 0x7f80'0000;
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
      if (filters_ && is_changed_by_filter(texel[i])) return false;
    }
    return true;
  }

 private:
  static constexpr uint32_t kLargestNormalized = 8192;  // whose coordinates have 21 bits

  template <size_t kCount>
  std::array<uint32_t, kCount> indices_of(const std::array<uint32_t, kCount>& coordinates,
                                          uint32_t size) const {
    if (is_integer_) return coordinates;
    const auto limit =
        std::bit_cast<uint32_t>(normalized_ ? 1 : 0x1p20F);  // negatives and NaNs lie above too
    const float scale = normalized_ ? 0x1p21F : 512;
    const uint64_t factor = normalized_ ? size : 1 << 12;
    const uint32_t weight_mask = filters_ ? kWholeWeight - 1 : 0;
    std::array<uint32_t, kCount> indices;
    for (size_t i = 0; i < kCount; ++i) {
      const uint32_t outside = coordinates[i] >= limit ? ~0U : 0;
      const uint32_t fixed = static_cast<int32_t>(std::bit_cast<float>(coordinates[i] & ~outside) * scale);
      const uint32_t halves = fixed * factor >> 12;
      const uint32_t off_centre = ((halves + 1) / 2 ^ kWholeWeight / 2) & weight_mask;
      indices[i] = halves / 512 | outside | (off_centre != 0 ? ~0U : 0);
    }
    return indices;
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
