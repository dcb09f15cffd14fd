// PTX's floating-point types as numerics knows them.
#pragma once

#include <algorithm>
#include <cstdint>

#include "frontend/types.h"
#include "numerics/format.h"
#include "support/bits.h"

namespace ptxemu {

// The floats in one value of a type that `ptx::is_float`: one, or several packed.
struct FloatLayout {
  numerics::Format format;
  unsigned count = 1;
  unsigned stride = 32;  // in bits

  explicit FloatLayout(ptx::Type type) : format(numerics::kF32) {
    if (type == ptx::Type::F32) [[likely]]
      return;
    switch (ptx::element_of(type)) {
      case ptx::Type::F64: format = numerics::kF64; break;
      case ptx::Type::F16: format = numerics::kF16; break;
      case ptx::Type::Bf16: format = numerics::kBf16; break;
      case ptx::Type::E5m2: format = numerics::kE5m2; break;
      case ptx::Type::E4m3:
      case ptx::Type::Ue4m3: format = numerics::kE4m3; break;
      case ptx::Type::E3m2: format = numerics::kE3m2; break;
      case ptx::Type::E2m3: format = numerics::kE2m3; break;
      case ptx::Type::E2m1: format = numerics::kE2m1; break;
      case ptx::Type::Ue8m0: format = numerics::kUe8m0; break;
      default: break;  // a register holds a tf32 as the f32 of the same value
    }
    stride = format.width() == 6 || format == numerics::kUe8m0 ? 8 : format.width();
    count = std::max(1U, ptx::bits_of(type) / stride);
  }

  uint64_t element(uint64_t bits, unsigned index) const {
    return bits >> index * stride & low_bits(std::min<unsigned>(format.width(), stride));
  }
  // A bit for each byte of an element.
  uint8_t bytes_of(unsigned index) const { return low_bits((stride + 7) / 8) << index * stride / 8; }
};

// The exponent bits of each float in a value, or in its high word: what `Op::watch` holds.
inline uint32_t exponent_bits(ptx::Type type) {
  const FloatLayout layout(type);
  if (layout.format.width() == 64) return layout.format.infinity() >> 32;
  return layout.format.infinity() * (layout.count == 2 ? 0x1'0001 : 1);
}

}  // namespace ptxemu
