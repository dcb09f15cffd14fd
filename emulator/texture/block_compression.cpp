// The formats fix the end points, and leave the colours between them to each device. These are an H100's.
#include "emulator/texture/block_compression.h"

#include <algorithm>
#include <cstring>

namespace ptxemu::texture {
namespace {

uint64_t half_block(const std::byte* block, unsigned index) {
  uint64_t bits = 0;
  std::memcpy(&bits, block + index * sizeof bits, sizeof bits);
  return bits;
}

// BC1 has three colours and a transparent black if its end points are in rising order.
Texel colour(uint64_t block, unsigned place, bool may_have_three) {
  const unsigned choice = block >> (32 + 2 * place) & 3;
  auto near = static_cast<int>(block & 0xffff);
  auto far = static_cast<int>(block >> 16 & 0xffff);
  const bool has_three = may_have_three && near <= far;
  if (has_three && choice == 3) return {};
  if (choice % 2 == 1) std::swap(near, far);

  const auto five_bits = [&](int shift) -> uint32_t {
    const int a = near >> shift & 31;
    const int b = choice < 2 ? a : far >> shift & 31;
    return has_three ? (a + b) * 33 / 8 : (2 * a + b) * 22 / 8;
  };
  const auto green_of = [](int end) { return (end >> 5 & 63) * 65 / 16; };
  const int step = choice < 2 ? 0 : green_of(far) - green_of(near);
  const uint32_t green = (256 * green_of(near) + step * (has_three ? 128 : 80) + step / 4 + 128) / 256;
  return {five_bits(11), green, five_bits(0), 255};
}

// A texel of a one-channel block lies some steps from one end point toward the other.
struct Ramp {
  int start = 0;
  int span = 0;            // times the steps
  bool has_eight = false;  // values; or else six, and the two extremes
};

Ramp ramp_of(uint64_t block, unsigned place, bool is_signed) {
  const auto end_point = [&](unsigned shift) -> int {
    return is_signed ? static_cast<int8_t>(block >> shift) : static_cast<uint8_t>(block >> shift);
  };
  const bool has_eight = end_point(0) > end_point(8);
  const unsigned choice = block >> (16 + 3 * place) & 7;
  if (!has_eight && choice == 6) return {is_signed ? -127 : 0};
  if (!has_eight && choice == 7) return {is_signed ? 127 : 255};

  constexpr int kSteps[2][8] = {{0, 0, 1, 2, -2, -1},
                                {0, 0, 1, 2, -4, 4, -2, -1}};  // negative: from the second
  const int steps = kSteps[has_eight ? 1 : 0][choice];
  const int first = std::max(end_point(0), -127);
  const int second = std::max(end_point(8), -127);
  return {steps < 0 || choice == 1 ? second : first, steps * (second - first), has_eight};
}

uint32_t alpha(const Ramp& ramp) {
  return ramp.start + ((ramp.span * (ramp.has_eight ? 289 : 385) + 1024) >> 11);
}

uint32_t wide_channel(const Ramp& ramp, bool is_signed) {
  const int start = is_signed ? 258 * ramp.start + ramp.start / 64 : 257 * ramp.start;
  return (start + ramp.span * (ramp.has_eight ? 36 : 48)) & 0xffff;
}

}  // namespace

Texel decompress(const Format& format, const std::byte* block, unsigned place) {
  const uint64_t first = half_block(block, 0);
  if (format.packing == Packing::Bc1) return colour(first, place, true);
  if (format.packing == Packing::Bc2 || format.packing == Packing::Bc3) {
    Texel texel = colour(half_block(block, 1), place, false);
    texel[3] =
        format.packing == Packing::Bc2 ? (first >> 4 * place & 15) * 17 : alpha(ramp_of(first, place, false));
    return texel;
  }
  const bool is_signed = format.encoding == Encoding::Snorm;
  Texel texel{};
  for (unsigned i = 0; i < format.channels; ++i)
    texel[i] = wide_channel(ramp_of(half_block(block, i), place, is_signed), is_signed);
  return texel;
}

}  // namespace ptxemu::texture
