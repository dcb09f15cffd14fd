// The 128 bytes that tell a tensor copy what it copies. NVIDIA does not publish their layout: this one was
// learnt from an H100 and its driver, bit for bit, so that a map in a capture serves on either side. Where
// Blackwell's own types, swizzles and modes go in it is our choice.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <string>

#include "emulator/model/gpu.h"

namespace ptxemu::tma {

constexpr unsigned kMostDimensions = 5;
constexpr unsigned kGranuleBytes = 16;  // of addresses, strides, rows and swizzles

// These three are numbered as cuTensorMapEncodeTiled takes them.
enum class ElementType : uint32_t {
  U8,
  U16,
  U32,
  S32,
  U64,
  S64,
  F16,
  F32,
  F64,
  Bf16,
  F32Ftz,
  Tf32,
  Tf32Ftz,
  B4,
  B4Padded,
  B6Padded  // in shared memory, each 16 of the last two are padded to 16 bytes
};
enum class Interleave : uint32_t { None, By16, By32 };
enum class Swizzle : uint32_t { None, By32, By64, By128, By128Atom32, By128Flipped, By128Atom64 };

unsigned bits_of(ElementType type);
constexpr bool is_padded(ElementType type) { return type > ElementType::B4; }
constexpr uint32_t span_of(Swizzle swizzle) {
  return kGranuleBytes << static_cast<uint32_t>(std::min(swizzle, Swizzle::By128));
}
// The bytes that it keeps together.
constexpr uint32_t atom_of(Swizzle swizzle) {
  return swizzle <= Swizzle::By128 ? kGranuleBytes : swizzle == Swizzle::By128Atom64 ? 64 : 32;
}

// Dimensions count from the innermost. What lies beyond the rank is ignored.
struct TensorMap {
  uint64_t address = 0;
  ElementType type = ElementType::U8;
  uint32_t rank = 1;
  std::array<uint64_t, kMostDimensions> sizes{};
  std::array<uint64_t, kMostDimensions - 1> stride_bytes{};  // of dimensions 1 and up
  std::array<uint32_t, kMostDimensions> box{};               // for im2col, only the channels of a pixel
  std::array<uint32_t, kMostDimensions> steps{};             // the manual's element strides
  Interleave interleave = Interleave::None;
  Swizzle swizzle = Swizzle::None;
  uint32_t l2_promotion = 0;
  uint32_t fills_with_nan = 0;

  bool im2col = false;
  std::array<int32_t, kMostDimensions - 2> lower_corner{};
  std::array<int32_t, kMostDimensions - 2> upper_corner{};
  uint32_t pixels = 0;
  bool is_wide = false;  // of im2col::w, which moves along W alone

  // An image's dimensions follow its channels, unless those are interleaved.
  unsigned first_spatial() const { return interleave == Interleave::None ? 1 : 0; }
  unsigned spatial_dimensions() const { return !im2col ? 0 : is_wide ? 1 : rank - 2; }
  unsigned corner_bits() const { return is_wide ? 16 : 16 / (rank - 2); }  // im2col offsets have as many
};

using EncodedMap = std::array<uint32_t, 32>;

// Why the driver refuses a map; empty if it does not.
std::string problem_with(const TensorMap& map, const GpuModel& gpu);
EncodedMap encode(const TensorMap& map);  // one that has no problem
TensorMap decode(const EncodedMap& words);

// PTX ISA, "tensormap.replace".
enum class Field : uint8_t {
  Address,
  Rank,
  Box,
  Size,
  Stride,
  Step,
  Type,
  Interleave,
  Swizzle,
  Fill,
  Atomicity
};
// False if there is no such dimension.
bool replace(EncodedMap& words, Field field, uint32_t dimension, uint64_t value);

}  // namespace ptxemu::tma
