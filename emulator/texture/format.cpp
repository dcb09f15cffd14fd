// Every rule here was measured on an H100.
#include "emulator/texture/format.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "emulator/texture/block_compression.h"
#include "numerics/convert.h"
#include "numerics/real.h"
#include "support/bits.h"

namespace ptxemu::texture {
namespace {

using numerics::kF16;
using numerics::kF32;

constexpr unsigned kExtraFloatBits = kF32.fraction_bits - kF16.fraction_bits;

// IEC 61966-2-1.
double decode_srgb(double value) {
  return value <= 0.04045 ? value / 12.92 : std::pow((value + 0.055) / 1.055, 2.4);
}
double encode_srgb(double value) {
  return value <= 0.0031308 ? value * 12.92 : 1.055 * std::pow(value, 1 / 2.4) - 0.055;
}

// Unlike cvt, these two keep a NaN's sign and payload.
uint32_t widen_half(uint32_t half) {
  const uint32_t sign = (half & kF16.sign_bit()) << 16;
  const auto magnitude = static_cast<uint32_t>(kF16.magnitude(half));
  if (!kF16.is_finite(half)) return sign | kF32.infinity() | magnitude << kExtraFloatBits;
  if (magnitude < kF16.min_normal()) return sign | std::bit_cast<uint32_t>(magnitude * 0x1p-24F);
  return sign | ((magnitude << kExtraFloatBits) + kF32.one() - (kF16.one() << kExtraFloatBits));
}

uint32_t truncate_to_half(uint32_t value) {
  if (!kF32.is_nan(value)) return numerics::convert(kF16, kF32, value, {numerics::Rounding::TowardZero});
  const uint32_t payload = value >> kExtraFloatBits & low_bits(kF16.fraction_bits);
  return kF16.sign(kF32.is_negative(value)) | kF16.infinity() | std::max(payload, 1U);
}

double saturate(uint32_t value, double lowest) {
  return kF32.is_nan(value) ? 0 : std::clamp<double>(std::bit_cast<float>(value), lowest, 1);
}

// The value is cut to four bits more than the code has before it is scaled, and ties go toward zero.
uint32_t quantise(double value, unsigned magnitude_bits) {
  const unsigned precision = magnitude_bits + 4;
  const auto fixed = static_cast<uint64_t>(std::ldexp(std::abs(value), static_cast<int>(precision)));
  const auto code =
      static_cast<uint32_t>((fixed * low_bits(magnitude_bits) + low_bits(precision - 1)) >> precision);
  return value < 0 ? -code : code;
}

uint32_t saturated_code(Channel channel, uint32_t value) {
  if (channel.encoding == Encoding::Unsigned) return std::min<uint64_t>(value, low_bits(channel.bits));
  if (channel.encoding != Encoding::Signed) return border_code(channel, value);
  const auto largest = static_cast<int32_t>(low_bits(channel.bits - 1));
  return std::clamp(static_cast<int32_t>(value), ~largest, largest) & low_bits(channel.bits);
}

template <class T>
Texel unpack_plain(const std::byte* element, unsigned channels) {
  Texel codes{};
  for (unsigned i = 0; i < channels; ++i) {
    T code = 0;
    std::memcpy(&code, element + i * sizeof code, sizeof code);
    codes[i] = code;
  }
  return codes;
}

}  // namespace

Linear linear_of_srgb(uint32_t code) {
  static const auto table = [] {
    constexpr std::array kRangeStarts{32, 48, 64, 96, 136, 184, 248};
    std::array<Linear, 256> values;
    for (int i = 0; i < 256; ++i) {
      const auto exponent =
          static_cast<int8_t>(std::ranges::upper_bound(kRangeStarts, i) - kRangeStarts.begin() - 14);
      values[i] = {static_cast<uint8_t>(std::lround(std::ldexp(decode_srgb(i / 255.0), -exponent))),
                   exponent};
    }
    return values;
  }();
  return table[code];
}

Texel unpack(const Format& format, const std::byte* element, unsigned place) {
  if (format.is_compressed()) return decompress(format, element, place);
  if (format.packing == Packing::Rgb10A2) {
    const uint32_t word = unpack_plain<uint32_t>(element, 1)[0];
    const auto widened = [](uint32_t bits) { return (bits & 1023) * 1025 >> 4; };
    return {widened(word), widened(word >> 10), widened(word >> 20), (word >> 30) * 0x5555};
  }
  if (format.bits == 32) return unpack_plain<uint32_t>(element, format.channels);
  return format.bits == 16 ? unpack_plain<uint16_t>(element, format.channels)
                           : unpack_plain<uint8_t>(element, format.channels);
}

uint32_t value_of(Channel channel, uint32_t code) {
  const auto ratio = [](int64_t count, unsigned bits) {
    return std::bit_cast<uint32_t>(
        std::max(static_cast<float>(count) / static_cast<float>(low_bits(bits)), -1.0F));
  };
  switch (channel.encoding) {
    case Encoding::Unsigned: return code;
    case Encoding::Signed: return sign_extend(code, channel.bits);
    case Encoding::Float: return channel.bits == 16 ? widen_half(code) : code;
    case Encoding::Unorm: return ratio(channel.bits == 10 ? code >> 6 : code, channel.bits);
    case Encoding::Snorm: return ratio(sign_extend(code, channel.bits), channel.bits - 1);
    case Encoding::Srgb: break;
  }
  const Linear linear = linear_of_srgb(code);
  return std::bit_cast<uint32_t>(static_cast<float>(linear.significand) /
                                 static_cast<float>(1 << -linear.exponent));
}

uint32_t border_code(Channel channel, uint32_t colour) {
  if (channel.bits == 10) channel.bits = 16;
  switch (channel.encoding) {
    case Encoding::Float: return channel.bits == 16 ? truncate_to_half(colour) : colour;
    case Encoding::Unorm: return quantise(saturate(colour, 0), channel.bits);
    case Encoding::Snorm: return quantise(saturate(colour, -1), channel.bits - 1) & low_bits(channel.bits);
    case Encoding::Srgb: return std::lround(encode_srgb(saturate(colour, 0)) * 255);
    default: return colour & low_bits(channel.bits);
  }
}

void pack(const Format& format, const Texel& values, std::byte* element) {
  numerics::Uint128 bits = 0;
  for (unsigned i = 0; i < format.channels; ++i)
    bits |= numerics::Uint128{saturated_code(format.channel(i), values[i])} << i * format.bits;
  std::memcpy(element, &bits, format.element_bytes());
}

}  // namespace ptxemu::texture
