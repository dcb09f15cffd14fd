// How texels are stored, and what a kernel receives for them.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace ptxemu::texture {

enum class Encoding : uint8_t { Unsigned, Signed, Float, Unorm, Snorm, Srgb };
enum class Packing : uint8_t { Plain, Rgb10A2, Bc1, Bc2, Bc3, Bc4, Bc5, Bc6, Bc7 };

// Four channels. Those that a format lacks are zero.
using Texel = std::array<uint32_t, 4>;

// A channel's stored bits are its code, except that those of Rgb10A2 are repeated to fill 16.
struct Channel {
  Encoding encoding = Encoding::Unsigned;
  uint8_t bits = 8;
};

struct Format {
  Encoding encoding = Encoding::Unsigned;
  Packing packing = Packing::Plain;
  uint8_t channels = 1;
  uint8_t bits = 8;  // of each channel, once it is unpacked

  bool is_compressed() const { return packing >= Packing::Bc1; }
  // An element is a texel, or a compressed block of them, this many wide and high.
  uint32_t element_side() const { return is_compressed() ? 4 : 1; }
  uint32_t element_bytes() const {
    if (packing == Packing::Plain) return channels * bits / 8;
    if (packing == Packing::Rgb10A2) return 4;
    return packing == Packing::Bc1 || packing == Packing::Bc4 ? 8 : 16;
  }
  bool is_integer() const { return encoding == Encoding::Unsigned || encoding == Encoding::Signed; }

  Channel channel(unsigned index) const {
    if (packing == Packing::Rgb10A2 && index == 3) return {encoding, 16};
    // The last of several channels is alpha, which is linear.
    if (encoding == Encoding::Srgb && index != 0 && index + 1 == channels) return {Encoding::Unorm, bits};
    return {encoding, bits};
  }
};

// The codes of a texel. `place` counts the texels of a compressed block, row by row.
Texel unpack(const Format& format, const std::byte* element, unsigned place = 0);

// The register that an unfiltered fetch gives for a code.
uint32_t value_of(Channel channel, uint32_t code);

// A border colour is rounded to the texture's own format before it is used.
uint32_t border_code(Channel channel, uint32_t colour);

// What sust.p stores for four registers. The packing is plain.
void pack(const Format& format, const Texel& values, std::byte* element);

// An sRGB code's linear value is significand · 2^exponent. The exponent depends on the code's range.
struct Linear {
  uint8_t significand = 0;
  int8_t exponent = 0;
};
Linear linear_of_srgb(uint32_t code);

}  // namespace ptxemu::texture
