// How an H100's tensor core adds up a block of products.
//
// Products are exact but not normalised: each has the sum of its factors' exponents. Every term, the
// accumulator too, is cut toward zero a fixed number of bits below the largest exponent, and then they are
// added exactly. So the order of the terms does not matter.
#pragma once

#include <span>

#include "numerics/format.h"

namespace ptxemu::numerics {

struct TensorMode {
  int a_min_exponent = 0;  // what a subnormal factor counts as
  int b_min_exponent = 0;
  Format sum = kF32;  // f32 is truncated, and f16 is rounded to nearest even
  int kept_bits = 0;  // below the largest exponent
};

// c + the sum of a[i] * b[i]. Each value travels as the f32 that equals it, and so does the result.
uint32_t sum_products(std::span<const uint32_t> a, std::span<const uint32_t> b, uint32_t c,
                      const TensorMode& mode);

}  // namespace ptxemu::numerics
