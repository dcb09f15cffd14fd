#include "numerics/real.h"

#include <algorithm>
#include <bit>

namespace ptxemu::numerics {
namespace {

// What was cut off, measured against half a unit.
enum class Remainder : uint8_t { Zero, BelowHalf, Half, AboveHalf };

Remainder remainder_of(Uint128 significand, int dropped_bits) {
  if (dropped_bits > 128) return significand == 0 ? Remainder::Zero : Remainder::BelowHalf;
  constexpr Uint128 kHalf = Uint128{1} << 127;
  const Uint128 dropped = significand << (128 - dropped_bits);
  if (dropped == 0) return Remainder::Zero;
  if (dropped == kHalf) return Remainder::Half;
  return dropped < kHalf ? Remainder::BelowHalf : Remainder::AboveHalf;
}

bool rounds_away_from_zero(Rounding rounding, bool negative, bool odd, Remainder remainder) {
  switch (rounding) {
    case Rounding::NearestEven: return remainder >= (odd ? Remainder::Half : Remainder::AboveHalf);
    case Rounding::NearestAway: return remainder >= Remainder::Half;
    case Rounding::Down: return negative && remainder != Remainder::Zero;
    case Rounding::Up: return !negative && remainder != Remainder::Zero;
    case Rounding::TowardZero: break;
  }
  return false;
}

}  // namespace

int Real::width() const {
  const auto high = static_cast<uint64_t>(significand >> 64);
  return high != 0 ? 128 - std::countl_zero(high) : 64 - std::countl_zero(static_cast<uint64_t>(significand));
}

Real unpack(Format format, uint64_t a) {
  const int biased = static_cast<int>(format.magnitude(a) >> format.fraction_bits);
  const uint64_t fraction = a & (format.min_normal() - 1);
  if (format == kUe8m0) return {false, biased - format.bias(), 1};
  return {format.is_negative(a), std::max(biased, 1) - format.bias() - format.fraction_bits,
          biased == 0 ? fraction : fraction | format.min_normal()};
}

Uint128 round_to_units(const Real& value, int exponent, Rounding rounding) {
  const int dropped_bits = exponent - value.exponent;
  if (dropped_bits <= 0) return value.significand << -dropped_bits;
  const Uint128 units = dropped_bits < 128 ? value.significand >> dropped_bits : 0;
  const Remainder remainder = remainder_of(value.significand, dropped_bits);
  return units + rounds_away_from_zero(rounding, value.negative, (units & 1) != 0, remainder);
}

uint64_t round(Format format, const Real& value, Mode mode) {
  const uint64_t sign = format.sign(value.negative);
  if (value.significand == 0) return sign;

  // An H100 decides what to flush after rounding, as if the exponent had no lower limit.
  const bool flushes = mode.subnormals == Subnormals::Flush;
  const int leading = value.exponent + value.width() - 1;
  const int binade = flushes ? leading : std::max(leading, format.min_exponent());
  const Uint128 units = round_to_units(value, binade - format.fraction_bits, mode.rounding);

  // The leading bit adds one to the exponent field, and so does a carry out of the rounding.
  const __int128_t magnitude =
      __int128_t{binade - format.min_exponent()} * format.min_normal() + static_cast<__int128_t>(units);
  if (flushes && magnitude < format.min_normal()) return sign;
  if (magnitude <= format.max_finite()) return sign | static_cast<uint64_t>(magnitude);

  const bool to_infinity =
      format.has_infinity && rounds_away_from_zero(mode.rounding, value.negative, true, Remainder::AboveHalf);
  return sign | (to_infinity ? format.infinity() : format.max_finite());
}

}  // namespace ptxemu::numerics
