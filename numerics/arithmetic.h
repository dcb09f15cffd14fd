// Correctly rounded arithmetic on f16, bf16, f32 and f64, with an H100's NaNs. Integer code only.
//
// A NaN result is the canonical one, except in f64. There a NaN operand comes back quieted, with its
// sign and payload, and an invalid operation gives kInvalidF64. Of several NaNs the second operand's
// wins, except in div, as on a device when ptxas leaves them in order.
#pragma once

#include "numerics/format.h"

namespace ptxemu::numerics {

inline constexpr uint64_t kInvalidF64 = 0xfff8'0000'0000'0000;

// The result of an operation whose operand `a` is a NaN.
constexpr uint64_t propagate_nan(Format format, uint64_t a) {
  return format == kF64 ? a | format.quiet_bit() : format.canonical_nan();
}

uint64_t add(Format format, uint64_t a, uint64_t b, Mode mode = {});
uint64_t sub(Format format, uint64_t a, uint64_t b, Mode mode = {});
uint64_t mul(Format format, uint64_t a, uint64_t b, Mode mode = {});
uint64_t fma(Format format, uint64_t a, uint64_t b, uint64_t c, Mode mode = {});
uint64_t div(Format format, uint64_t a, uint64_t b, Mode mode = {});
uint64_t rcp(Format format, uint64_t a, Mode mode = {});
uint64_t sqrt(Format format, uint64_t a, Mode mode = {});
uint64_t round_to_integral(Format format, uint64_t a, Mode mode = {});

// These two are arithmetic on an H100: they treat a NaN as add does. copysign only moves a bit.
uint64_t abs(Format format, uint64_t a, Subnormals subnormals = Subnormals::Keep);
uint64_t neg(Format format, uint64_t a, Subnormals subnormals = Subnormals::Keep);

constexpr uint64_t copysign(Format format, uint64_t sign, uint64_t magnitude) {
  return (sign & format.sign_bit()) | format.magnitude(magnitude);
}

// What a modifier does to a rounded result.
enum class Clamp : uint8_t {
  None,
  Unit,  // .sat: into [+0, 1], and NaN gives +0
  Relu,  // .relu: negative numbers give +0, and NaN the canonical one
};

uint64_t clamp(Format format, uint64_t a, Clamp range);

}  // namespace ptxemu::numerics
