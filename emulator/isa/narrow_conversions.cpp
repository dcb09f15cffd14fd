// PTX ISA, "Data Movement and Conversion Instructions: cvt": the forms that came with Blackwell.
#include "emulator/common/float_format.h"
#include "emulator/isa/floats.h"
#include "numerics/convert.h"
#include "numerics/real.h"

namespace ptxemu::isa {
namespace {

struct NarrowConversion {
  ptx::Type to;
  ptx::Type from;
  numerics::Rounding rounding;
  numerics::Clamp clamp;
  bool satfinite;
};

// A scale has no sign and no zero, and what is too large for it is a NaN.
uint64_t to_scale(const NarrowConversion& how, numerics::Format from, uint64_t a) {
  using numerics::kUe8m0;
  if (from.is_nan(a)) return kUe8m0.canonical_nan();
  const uint64_t magnitude = from.magnitude(a);
  const bool is_inexact = magnitude % from.min_normal() != 0 && magnitude > from.min_normal() / 2;
  const uint64_t scale =
      magnitude / from.min_normal() + (how.rounding == numerics::Rounding::Up && is_inexact ? 1 : 0);
  return how.satfinite ? std::min(scale, kUe8m0.max_finite()) : scale;
}

uint64_t finish_narrowing(const NarrowConversion& how, numerics::Format to, uint64_t result) {
  return numerics::clamp(to, how.satfinite ? numerics::saturate_finite(to, result) : result, how.clamp);
}

// Two sources fill the result from the top, and a packed source fills it element by element.
uint64_t convert_pair(NarrowConversion how, uint64_t a, uint64_t b) {
  const FloatLayout to(how.to);
  const FloatLayout from(how.from);
  const auto convert = [&](uint64_t element) {
    if (to.format == numerics::kUe8m0) return to_scale(how, from.format, element);
    return finish_narrowing(how, to.format,
                            numerics::convert(to.format, from.format, element, {how.rounding}));
  };
  return convert(from.element(a, from.count - 1)) << to.stride |
         convert(from.element(from.count == 2 ? a : b, 0));
}

// The random bits are added to the highest of those that are dropped, and a carry rounds away from zero.
uint64_t round_at_random(const NarrowConversion& how, uint32_t number, uint32_t random) {
  using numerics::kF32;
  const numerics::Format to = FloatLayout(how.to).format;
  if (!kF32.is_finite(number) || kF32.is_zero(number))
    return finish_narrowing(how, to, numerics::convert(to, kF32, number));
  const int random_bits = std::min(kF32.fraction_bits - to.fraction_bits, 16);
  const numerics::Real value = numerics::unpack(kF32, number);
  const int unit = std::max(value.exponent + value.width() - 1, to.min_exponent()) - to.fraction_bits;
  const auto fine = numerics::round_to_units(value, unit - random_bits, numerics::Rounding::TowardZero);
  return finish_narrowing(
      how, to,
      numerics::round(to, {value.negative, unit, (fine + (random & low_bits(random_bits))) >> random_bits},
                      {}));
}

uint32_t round_pair_at_random(NarrowConversion how, uint32_t a, uint32_t b, uint32_t random) {
  return round_at_random(how, a, random >> 16) << 16 | round_at_random(how, b, random);
}

// Two results share 16 random bits, which the first takes in reverse. For fp4, those are alternate bytes.
uint32_t round_four_at_random(NarrowConversion how, uint32_t a, uint32_t b, uint32_t c, uint32_t d,
                              uint32_t random) {
  const unsigned stride = FloatLayout(how.to).stride;
  if (stride == 4) random = (random & 0xff00'00ffU) | (random << 8 & 0xff'0000) | (random >> 8 & 0xff00);
  const uint32_t reversed = reverse_bits(random);
  return round_at_random(how, a, reversed) << 3 * stride |
         round_at_random(how, b, random >> 16) << 2 * stride |
         round_at_random(how, c, reversed >> 16) << stride | round_at_random(how, d, random);
}

Semantics select_narrow(Selection& selection) {
  using enum ptx::Type;
  const auto is_new = [](ptx::Type type) {
    return type == E2m1x2 || type == E2m3x2 || type == E3m2x2 || type == Ue8m0x2;
  };
  const std::optional<numerics::Rounding> rounding = rounding_of(selection);
  const NarrowConversion how{selection.type(0), selection.type(1),
                             rounding.value_or(numerics::Rounding::TowardZero), take_clamp(selection),
                             selection.take("satfinite")};
  if (!rounding)
    return how.to == F16x2 || how.to == Bf16x2 ? per_lane<round_pair_at_random>(how)
                                               : per_lane<round_four_at_random>(how);
  return is_new(how.to) || is_new(how.from) ? per_lane<convert_pair>(how) : Semantics{};
}

constexpr Row kNarrowRows[] = {{Opcode::Cvt, select_narrow}};

}  // namespace

Family narrow_conversion_family() { return kNarrowRows; }

}  // namespace ptxemu::isa
