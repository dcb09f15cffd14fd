#include "emulator/tma/tensor_map.h"

#include <fmt/core.h>

#include <algorithm>

#include "support/bits.h"

namespace ptxemu::tma {
namespace {

struct Bits {
  unsigned word;
  unsigned shift;
  unsigned count;

  uint32_t in(const EncodedMap& words) const { return words.at(word) >> shift & low_bits(count); }
  void set(EncodedMap& words, uint64_t value) const {
    words.at(word) = (words.at(word) & ~(low_bits(count) << shift)) | (value & low_bits(count)) << shift;
  }
};

// Ranks, sizes, boxes, steps and pixels are stored less one.
constexpr Bits kIm2col{2, 0, 1};
constexpr Bits kWide{2, 1, 1};
constexpr Bits kRank{2, 4, 3};
constexpr Bits kType{2, 7, 4};
constexpr Bits kInterleave{2, 11, 2};
constexpr Bits kSwizzle{2, 13, 2};
constexpr Bits kFill{2, 15, 1};
constexpr Bits kRoundsToTf32{2, 16, 1};
constexpr Bits kPromotion{2, 17, 2};
constexpr Bits kAtomicity{2, 19, 2};
constexpr Bits kWiderSwizzles{2, 22, 1};  // of later devices
constexpr Bits kPixels{15, 0, 10};
constexpr Bits kBoxBytes{16, 0, 32};  // these two are the driver's notes: an H100 does without them
constexpr Bits kSharedAlignmentField{18, 0, 32};
constexpr Bits stride_low(unsigned i) { return {3 + i, 0, 32}; }
constexpr Bits stride_high(unsigned i) { return {7, 4 * i, 4}; }
constexpr Bits size_bits(unsigned i) { return {8 + i, 0, 32}; }
constexpr Bits step_bits(unsigned i) { return {13, 3 * i, 3}; }
constexpr Bits box_bits(unsigned i) { return i == 0 ? Bits{13, 24, 8} : Bits{14, 8 * (i - 1), 8}; }
Bits corner_bits(const TensorMap& map, unsigned i, bool upper) {
  return {14, (upper ? 16 : 0) + i * map.corner_bits(), map.corner_bits()};
}

// In the order of tensormap.replace's numbers, which up to bf16 are also the device's.
using enum ElementType;
constexpr std::array kTypes{U8,     U16, U32,  S32,  U64,     S64, F16,      F32,
                            F32Ftz, F64, Bf16, Tf32, Tf32Ftz, B4,  B4Padded, B6Padded};
constexpr uint32_t kFirstTf32 = 11;
constexpr uint32_t kFirstSubByte = 13;
constexpr uint32_t kTf32ToF32 = 4;

constexpr uint64_t kLargestAddress = (uint64_t{1} << 57) - 1;
constexpr uint64_t kLargestSize = uint64_t{1} << 32;
constexpr uint64_t kLargestStride = (uint64_t{1} << 40) - 1;
constexpr uint32_t kLargestBox = 256;
constexpr uint32_t kLargestStep = 8;
constexpr uint32_t kMostPixels = 1024;

unsigned shared_bits_of(ElementType type) { return is_padded(type) ? 8 : bits_of(type); }

// As the driver counts them: it rounds down where the device rounds up.
uint64_t box_bytes(const TensorMap& map) {
  uint64_t bits = shared_bits_of(map.type);
  if (map.im2col) return bits * map.box[0] * map.pixels / 8;
  for (unsigned i = 0; i < map.rank; ++i) bits *= map.box.at(i) / map.steps.at(i);
  return bits / 8;
}

std::string problem_with_kinds(const TensorMap& map, const GpuModel& gpu) {
  const bool is_blackwell = gpu.architecture >= 100;
  if (!gpu.has_clusters()) return fmt::format("{} has no tensor maps", gpu.title);
  if (map.type > (is_blackwell ? B6Padded : Tf32Ftz))
    return fmt::format("{} has no such element type", gpu.title);
  if (map.interleave > Interleave::By32) return "there is no such interleave";
  if (map.swizzle > (is_blackwell ? Swizzle::By128Atom64 : Swizzle::By128))
    return fmt::format("{} has no such swizzle", gpu.title);
  if (map.is_wide && !is_blackwell) return fmt::format("{} has no wide im2col", gpu.title);
  if (map.is_wide && (map.swizzle < Swizzle::By64 || map.swizzle > Swizzle::By128Atom32))
    return "a wide im2col needs a swizzle of 64 or 128 bytes, in atoms of 16 or 32";
  if (map.l2_promotion > 3) return "there is no such L2 promotion";
  if (map.fills_with_nan > (map.type >= F16 && map.type < B4 ? 1 : 0))
    return "the fill must be zeros or, for floats, NaN";
  const unsigned least = map.im2col || map.interleave != Interleave::None ? 3 : 1;
  if (map.rank < least || map.rank > kMostDimensions)
    return fmt::format("the rank is {}, and must be from {} to {}", map.rank, least, kMostDimensions);
  return {};
}

std::string problem_with_dimension(const TensorMap& map, unsigned i, uint64_t alignment) {
  const auto outside = [&](std::string_view what, uint64_t value, uint64_t most) {
    return fmt::format("{} {} is {}, and must be from 1 to {}", what, i, value, most);
  };
  if (map.sizes.at(i) - 1 >= kLargestSize) return outside("dimension", map.sizes.at(i), kLargestSize);
  if (map.steps.at(i) - 1 >= kLargestStep) return outside("element stride", map.steps.at(i), kLargestStep);
  if ((i == 0 || !map.im2col) && map.box.at(i) - 1 >= kLargestBox)
    return outside("box dimension", map.box.at(i), kLargestBox);
  if (i + 1 < map.rank &&
      (map.stride_bytes.at(i) % alignment != 0 || map.stride_bytes.at(i) > kLargestStride)) {
    return fmt::format("stride {} is {} bytes, and must be a multiple of {} below 2^40", i,
                       map.stride_bytes.at(i), alignment);
  }
  return {};
}

std::string problem_with_image(const TensorMap& map) {
  if (map.pixels - 1 >= kMostPixels)
    return fmt::format("a column has {} pixels, and must have from 1 to {}", map.pixels, kMostPixels);
  for (unsigned i = 0; i < map.spatial_dimensions(); ++i) {
    for (const int32_t corner : {map.lower_corner.at(i), map.upper_corner.at(i)}) {
      if (sign_extend(corner, map.corner_bits()) != corner)
        return fmt::format("the corner {} does not fit {} bits", corner, map.corner_bits());
    }
    if (static_cast<int32_t>(map.sizes.at(i + map.first_spatial()) + map.upper_corner.at(i)) <=
        map.lower_corner.at(i))
      return "the corners leave no pixel between them";
  }
  return {};
}

}  // namespace

unsigned bits_of(ElementType type) {
  switch (type) {
    case B4:
    case B4Padded: return 4;
    case B6Padded: return 6;
    case U8: return 8;
    case U16:
    case F16:
    case Bf16: return 16;
    case U64:
    case S64:
    case F64: return 64;
    default: return 32;
  }
}

std::string problem_with(const TensorMap& map, const GpuModel& gpu) {
  std::string problem = problem_with_kinds(map, gpu);
  const uint64_t alignment = map.interleave == Interleave::By32 || is_padded(map.type) ? 32 : kGranuleBytes;
  for (unsigned i = 0; problem.empty() && i < map.rank; ++i)
    problem = problem_with_dimension(map, i, alignment);
  if (problem.empty() && map.im2col) problem = problem_with_image(map);
  if (!problem.empty()) return problem;

  if (map.address % alignment != 0 || map.address > kLargestAddress)
    return fmt::format("the address {:#x} must be a multiple of {} below 2^57", map.address, alignment);
  if (is_padded(map.type) && (map.box[0] != 128 || map.sizes[0] % 128 != 0))
    return "with padded elements, a row of the box must have 128, and one of the tensor a multiple of that";
  if (map.type == B4 && (map.sizes[0] | map.box[0]) % 2 != 0)
    return "a row of 4-bit elements must be whole bytes";
  const uint32_t row_bytes = map.box[0] * shared_bits_of(map.type) / 8;
  if (row_bytes % kGranuleBytes != 0)
    return fmt::format("a row of the box has {} bytes, which is no multiple of {}", row_bytes, kGranuleBytes);
  if (map.interleave == Interleave::None && map.swizzle != Swizzle::None && row_bytes > span_of(map.swizzle))
    return fmt::format("a row of the box has {} bytes, and the swizzle spans {}", row_bytes,
                       span_of(map.swizzle));
  if (box_bytes(map) > gpu.shared_bytes_per_sm)
    return fmt::format("the box has {} bytes, which is more than shared memory", box_bytes(map));
  return {};
}

EncodedMap encode(const TensorMap& map) {
  EncodedMap words{};
  replace(words, Field::Address, 0, map.address);
  replace(words, Field::Rank, 0, map.rank - 1);
  replace(words, Field::Type, 0, std::ranges::find(kTypes, map.type) - kTypes.begin());
  replace(words, Field::Interleave, 0, static_cast<uint32_t>(map.interleave));
  const auto plain = static_cast<uint32_t>(std::min(map.swizzle, Swizzle::By128));
  replace(words, Field::Swizzle, 0, plain);
  replace(words, Field::Atomicity, 0, static_cast<uint32_t>(map.swizzle) - plain);
  replace(words, Field::Fill, 0, map.fills_with_nan);
  kPromotion.set(words, map.l2_promotion);
  for (unsigned i = 0; i < map.rank; ++i) {
    replace(words, Field::Size, i, map.sizes.at(i));
    replace(words, Field::Step, i, map.steps.at(i));
    if (i == 0 || !map.im2col) replace(words, Field::Box, i, map.box.at(i));
    if (i + 1 < map.rank) replace(words, Field::Stride, i, map.stride_bytes.at(i));
  }
  if (map.im2col) {
    kIm2col.set(words, 1);
    kPixels.set(words, map.pixels - 1);
    kWide.set(words, map.is_wide ? 1 : 0);
    for (unsigned i = 0; i < map.spatial_dimensions(); ++i) {
      corner_bits(map, i, false).set(words, map.lower_corner.at(i));
      corner_bits(map, i, true).set(words, map.upper_corner.at(i));
    }
  }
  kBoxBytes.set(words, box_bytes(map));
  kSharedAlignmentField.set(words, map.swizzle == Swizzle::None ? kGranuleBytes : 8 * span_of(map.swizzle));
  return words;
}

TensorMap decode(const EncodedMap& words) {
  TensorMap map;
  map.address = uint64_t{words[1]} << 32 | words[0];
  const uint32_t code = kType.in(words);
  map.type =
      code < kFirstTf32 || code >= kFirstSubByte ? kTypes.at(code) : static_cast<ElementType>(UINT32_MAX);
  if (kRoundsToTf32.in(words) != 0 && (map.type == F32 || map.type == F32Ftz))
    map.type = kTypes.at(code + kTf32ToF32);
  map.rank = kRank.in(words) + 1;
  map.interleave = static_cast<Interleave>(kInterleave.in(words));
  map.swizzle = static_cast<Swizzle>(kSwizzle.in(words));
  if (map.swizzle == Swizzle::By128)
    map.swizzle = static_cast<Swizzle>(kSwizzle.in(words) + kAtomicity.in(words));
  map.l2_promotion = kPromotion.in(words);
  map.fills_with_nan = kFill.in(words);
  map.im2col = kIm2col.in(words) != 0;
  map.is_wide = map.im2col && kWide.in(words) != 0;
  if (map.rank > kMostDimensions || (map.im2col && map.rank < 3)) return map;

  for (unsigned i = 0; i < map.rank; ++i) {
    map.sizes.at(i) = uint64_t{size_bits(i).in(words)} + 1;
    map.steps.at(i) = step_bits(i).in(words) + 1;
    if (i == 0 || !map.im2col) map.box.at(i) = box_bits(i).in(words) + 1;
    if (i + 1 < map.rank)
      map.stride_bytes.at(i) =
          (uint64_t{stride_high(i).in(words)} << 32 | stride_low(i).in(words)) * kGranuleBytes;
  }
  if (map.im2col) map.pixels = kPixels.in(words) + 1;
  for (unsigned i = 0; i < map.spatial_dimensions(); ++i) {
    const auto corner = [&](bool upper) {
      return static_cast<int32_t>(sign_extend(corner_bits(map, i, upper).in(words), map.corner_bits()));
    };
    map.lower_corner.at(i) = corner(false);
    map.upper_corner.at(i) = corner(true);
  }
  return map;
}

bool replace(EncodedMap& words, Field field, uint32_t dimension, uint64_t value) {
  if (dimension >= kMostDimensions - (field == Field::Stride ? 1 : 0)) return false;
  switch (field) {
    case Field::Address:
      words[0] = static_cast<uint32_t>(value);
      words[1] = value >> 32;
      break;
    case Field::Rank: kRank.set(words, value); break;
    case Field::Box: box_bits(dimension).set(words, value - 1); break;
    case Field::Size: size_bits(dimension).set(words, value - 1); break;
    case Field::Stride:
      stride_low(dimension).set(words, value / kGranuleBytes);
      stride_high(dimension).set(words, value / kGranuleBytes >> 32);
      break;
    case Field::Step: step_bits(dimension).set(words, value - 1); break;
    case Field::Type: {
      const bool tf32 = value >= kFirstTf32 && value < kFirstSubByte;
      kType.set(words, tf32 ? value - kTf32ToF32 : value);
      if (tf32) kRoundsToTf32.set(words, 1);  // nothing clears it
      break;
    }
    case Field::Interleave: kInterleave.set(words, value); break;
    case Field::Swizzle:
      kSwizzle.set(words, value);
      kWiderSwizzles.set(words, value >> kSwizzle.count);
      break;
    case Field::Fill: kFill.set(words, value); break;
    case Field::Atomicity: kAtomicity.set(words, value); break;
  }
  return true;
}

}  // namespace ptxemu::tma
