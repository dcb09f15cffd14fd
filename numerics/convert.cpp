#include "numerics/convert.h"

#include <algorithm>
#include <bit>

#include "numerics/real.h"

namespace ptxemu::numerics {
namespace {

uint64_t convert_nan(Format to, Format from, uint64_t a) {
  if (to != kF64 && from != kF64) return to.canonical_nan();
  const uint64_t payload = a << (63 - from.fraction_bits) << 1 >> (64 - to.fraction_bits);
  return to.sign(from.is_negative(a)) | (to.max_finite() + 1) | to.quiet_bit() | payload;
}

Real unpack(IntegerFormat format, uint64_t a) {
  const bool negative = format.is_negative(a);
  return {negative, 0, negative ? -a : a};
}

uint64_t saturate(IntegerFormat to, bool negative, Uint128 magnitude) {
  const auto limited = static_cast<uint64_t>(std::min<Uint128>(magnitude, negative ? -to.min() : to.max()));
  return negative ? -limited : limited;
}

}  // namespace

uint64_t convert(Format to, Format from, uint64_t a, Mode mode) {
  if (from.is_finite(a)) return round(to, unpack(from, a), mode);
  if (from.is_nan(a)) return convert_nan(to, from, a);
  return to.sign(from.is_negative(a)) | (to.has_infinity ? to.infinity() : to.max_finite());
}

double to_double(Format from, uint64_t a) {
  return std::bit_cast<double>(from == kF64 ? a : convert(kF64, from, a));
}

uint64_t saturate_finite(Format format, uint64_t a) { return format.is_infinite(a) ? a - 1 : a; }

uint64_t to_integer(IntegerFormat to, Format from, uint64_t a, Rounding rounding) {
  if (from.is_nan(a)) return from == kF64 || to.width == 64 ? to.wrap(uint64_t{1} << (to.width - 1)) : 0;
  if (from.is_finite(a)) {
    const Real value = unpack(from, a);
    if (value.exponent < 64) return saturate(to, value.negative, round_to_units(value, 0, rounding));
  }
  return from.is_negative(a) ? to.min() : to.max();
}

uint64_t from_integer(Format to, IntegerFormat from, uint64_t a, Rounding rounding) {
  return round(to, unpack(from, a), {rounding});
}

uint64_t saturate_integer(IntegerFormat to, IntegerFormat from, uint64_t a) {
  const Real value = unpack(from, a);
  return saturate(to, value.negative, value.significand);
}

}  // namespace ptxemu::numerics
