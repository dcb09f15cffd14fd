// Conversions between formats, and to and from integers, with an H100's NaNs.
#pragma once

#include "numerics/format.h"

namespace ptxemu::numerics {

// An integer travels in 64 bits, sign-extended if its format is signed.
struct IntegerFormat {
  int width = 0;
  bool is_signed = false;

  constexpr uint64_t max() const { return UINT64_MAX >> (64 - width + (is_signed ? 1 : 0)); }
  constexpr uint64_t min() const { return is_signed ? ~max() : 0; }
  constexpr bool is_negative(uint64_t a) const { return is_signed && static_cast<int64_t>(a) < 0; }
  // The value of the low `width` bits.
  constexpr uint64_t wrap(uint64_t a) const {
    return is_signed && (a >> (width - 1) & 1) != 0 ? a | min() : a & max();
  }
};

// `mode.subnormals` governs the result alone. A NaN becomes the canonical one, unless either format
// is f64: then it is quieted, and keeps its sign and the top of its payload.
uint64_t convert(Format to, Format from, uint64_t a, Mode mode = {});

// Exact for every number of every format.
double to_double(Format from, uint64_t a);

// .satfinite: an infinity becomes the largest number of its sign.
uint64_t saturate_finite(Format format, uint64_t a);

// Saturates. A NaN gives 0, or only the top bit if it is an f64 or the result is 64 bits wide.
uint64_t to_integer(IntegerFormat to, Format from, uint64_t a, Rounding rounding);
uint64_t from_integer(Format to, IntegerFormat from, uint64_t a, Rounding rounding);
uint64_t saturate_integer(IntegerFormat to, IntegerFormat from, uint64_t a);

}  // namespace ptxemu::numerics
