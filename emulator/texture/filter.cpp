// Weighted sums of texels, in the precision of their own format. Every rule here was measured on an H100.
#include <algorithm>
#include <bit>
#include <span>

#include "emulator/texture/sampler.h"
#include "numerics/format.h"
#include "support/bits.h"

namespace ptxemu::texture {
namespace {

using numerics::kF16;
using numerics::kF32;

constexpr int kGuardBits = 4;
constexpr int kNoExponent = -1000;

// One channel of each tap, and the taps' weights.
struct Terms {
  std::span<const Tap> taps;
  const Texel* texels;
  unsigned channel;

  size_t count() const { return taps.size(); }
  int weight(unsigned tap) const { return taps[tap].weight; }
  bool counts(unsigned tap) const { return taps[tap].counts; }
  uint32_t code(unsigned tap) const { return texels[tap][channel]; }
};

// significand · 2^exponent
struct Scaled {
  int64_t significand = 0;
  int exponent = kNoExponent;
};

// A negative number stays negative, however far it is shifted.
int64_t shifted_down(int64_t value, int places) { return value >> std::min(places, 63); }

// The sums of quads meet in an accumulator whose exponent moves in steps of four.
void accumulate(Scaled& total, Scaled quad, int phase) {
  if (quad.exponent == kNoExponent) return;
  const int spare = (quad.exponent + phase) & 3;
  quad = {quad.significand * (1 << spare), quad.exponent - spare};
  if (quad.exponent > total.exponent) std::swap(quad, total);
  total.significand += shifted_down(quad.significand, total.exponent - quad.exponent);
}

// Within a quad, magnitudes are cut to the precision of the largest.
template <class Read>
Scaled sum_of(const Terms& terms, int phase, Read read) {
  Scaled total;
  for (unsigned first = 0; first < terms.count(); first += 4) {
    std::array<Scaled, 4> values;
    Scaled quad;
    for (unsigned i = 0; i < 4; ++i) {
      if (terms.weight(first + i) != 0) values[i] = read(terms.code(first + i));
      quad.exponent = std::max(quad.exponent, values[i].exponent);
    }
    for (unsigned i = 0; i < 4; ++i) {
      const int64_t magnitude =
          shifted_down(std::abs(values[i].significand), quad.exponent - values[i].exponent);
      quad.significand += (values[i].significand < 0 ? -magnitude : magnitude) * terms.weight(first + i);
    }
    accumulate(total, quad, phase);
  }
  return {total.significand, total.exponent - kWeightBits};
}

// Ties go away from zero. Halves may be subnormal, and floats may not.
uint32_t rounded(const numerics::Format& format, const Scaled& value) {
  const auto magnitude = static_cast<uint64_t>(std::abs(value.significand));
  if (magnitude == 0) return 0;
  const uint64_t sign = format.sign(value.significand < 0);
  int exponent = static_cast<int>(std::bit_width(magnitude)) - 1 + value.exponent;
  if (format == kF16) exponent = std::max(exponent, format.min_exponent());
  const int dropped = exponent - format.fraction_bits - value.exponent;
  const uint64_t significand = dropped <= 0 ? magnitude << -dropped : ((magnitude >> (dropped - 1)) + 1) >> 1;
  const int64_t bits = (exponent - format.min_exponent()) * static_cast<int64_t>(format.min_normal()) +
                       static_cast<int64_t>(significand);
  if (format == kF32 && bits < static_cast<int64_t>(format.min_normal())) return sign;
  return sign | bits;
}

template <const numerics::Format& kFormat>
uint32_t filter_floats(const Terms& terms) {
  constexpr auto kSubnormals = kFormat == kF32 ? numerics::Subnormals::Flush : numerics::Subnormals::Keep;
  uint32_t special = 0;
  bool all_minus_zero = true;
  for (unsigned tap = 0; tap < terms.count(); ++tap) {
    if (!terms.counts(tap)) continue;
    const uint32_t code = terms.code(tap);
    all_minus_zero &= numerics::flush(kFormat, code, kSubnormals) == kFormat.sign_bit();
    if (kFormat.is_finite(code)) continue;
    if (kFormat.is_nan(code) || (special != 0 && special != code)) return kFormat.canonical_nan();
    special = code;
  }
  if (special != 0) return special;

  constexpr int kPhase = kFormat.fraction_bits + kGuardBits + 3;
  const Scaled sum = sum_of(terms, kPhase, [](uint32_t code) -> Scaled {
    const auto field = static_cast<int>(kFormat.magnitude(code) >> kFormat.fraction_bits);
    if (field == 0 && kFormat == kF32) return {};
    const auto magnitude =
        static_cast<int64_t>((code & (kFormat.min_normal() - 1)) | (field != 0 ? kFormat.min_normal() : 0));
    return {(kFormat.is_negative(code) ? -magnitude : magnitude) * (1 << kGuardBits),
            std::max(field, 1) - kFormat.bias() - kFormat.fraction_bits - kGuardBits};
  });
  return rounded(kFormat, sum) | kFormat.sign(all_minus_zero);
}

uint32_t filter_srgb(const Terms& terms) {
  return rounded(kF16, sum_of(terms, 2, [](uint32_t code) {
                   const Linear linear = linear_of_srgb(code);
                   return Scaled{linear.significand, linear.exponent};
                 }));
}

// Normalized integers give a code of 16 bits.
uint32_t filter_integers(const Terms& terms, Channel channel) {
  const bool is_signed = channel.encoding == Encoding::Snorm;
  int32_t sum = 0;
  for (unsigned tap = 0; tap < terms.count(); ++tap) {
    if (!terms.counts(tap)) continue;
    const uint32_t code = terms.code(tap);
    sum += terms.weight(tap) * static_cast<int32_t>(is_signed ? sign_extend(code, channel.bits) : code);
  }
  // 32767 / (127 · 256), in shifts.
  if (channel.bits == 8 && is_signed)
    return std::max(sum + (((sum >> 4) + (sum >> 12) + 4) >> 3), -32767) & 0xffff;
  if (channel.bits == 8) sum *= 257;
  return (sum + kWholeWeight / 2) >> kWeightBits & 0xffff;
}

uint32_t filter(const Terms& terms, Channel channel) {
  switch (channel.encoding) {
    case Encoding::Float:
      return channel.bits == 32 ? filter_floats<kF32>(terms) : value_of(channel, filter_floats<kF16>(terms));
    case Encoding::Srgb: return value_of({Encoding::Float, 16}, filter_srgb(terms));
    case Encoding::Unorm:
    case Encoding::Snorm: return value_of({channel.encoding, 16}, filter_integers(terms, channel));
    default: break;
  }
  // Plain integers come here only to be gathered, which mixes them only at a cube's corner.
  int64_t sum = 0;
  for (unsigned tap = 0; tap < terms.count(); ++tap) {
    const int64_t code = terms.code(tap);
    sum +=
        terms.weight(tap) * (channel.encoding == Encoding::Signed ? sign_extend(code, channel.bits) : code);
  }
  return sum >> kWeightBits;
}

}  // namespace

Texel blend(const Descriptor& texture, const FetchForm& form, const Footprint& footprint,
            const std::byte* texels) {
  const Format& format = texture.format;
  std::array<Texel, 16> codes;
  for (unsigned i = 0; i < footprint.count; ++i) {
    const Tap& tap = footprint.taps[i];
    codes[i] = tap.reads_memory() ? unpack(format, texels + tap.offset, tap.place) : texture.sampling.border;
  }

  const std::span taps(footprint.taps.data(), footprint.count);
  Texel result{0, 0, 0, texture.is_opaque ? static_cast<uint32_t>(kF32.one()) : 0};
  switch (footprint.use) {
    case Footprint::Use::Nothing: return {};
    case Footprint::Use::Single:
      for (unsigned i = 0; i < format.channels; ++i) result[i] = value_of(format.channel(i), codes[0][i]);
      break;
    case Footprint::Use::Gather:
      if (const unsigned channel = form.gathered_channel; channel >= format.channels) {
        result.fill(result[channel]);
      } else {
        for (unsigned i = 0; i < 4; ++i)
          result[i] = filter({taps.subspan(4 * i, 4), &codes[4 * i], channel}, format.channel(channel));
      }
      break;
    case Footprint::Use::Filter:
      for (unsigned i = 0; i < format.channels; ++i)
        result[i] = filter({taps, codes.data(), i}, format.channel(i));
      break;
  }
  return result;
}

}  // namespace ptxemu::texture
