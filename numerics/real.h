// Finite numbers with no limit on their exponent, and the one routine that rounds them to a format.
#pragma once

#include "numerics/format.h"

namespace ptxemu::numerics {

using Uint128 = __uint128_t;

// ±significand · 2^exponent. An inexact value sets its lowest bit, well below any that rounding keeps.
struct Real {
  bool negative = false;
  int exponent = 0;
  Uint128 significand = 0;

  int width() const;  // of the significand, without its leading zeros
};

// `a` is finite.
Real unpack(Format format, uint64_t a);

// The magnitude of `value`, rounded to a whole number of units of 2^exponent. It must fit.
Uint128 round_to_units(const Real& value, int exponent, Rounding rounding);

// A format without infinities overflows to its largest number.
uint64_t round(Format format, const Real& value, Mode mode);

}  // namespace ptxemu::numerics
