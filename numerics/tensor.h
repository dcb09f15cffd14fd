// How a tensor core adds up a block of products.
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
  Format sum = kF32;               // f32 is truncated, and f16 is rounded to nearest even
  int kept_bits = 0;               // below the largest exponent
  int least_exponent = INT16_MIN;  // what a smaller largest exponent counts as
  int scale = 0;                   // each product is multiplied by this power of two
};

// c + the sum of a[i] * b[i]. Each value travels as the f32 that equals it, and so does the result.
uint32_t sum_products(std::span<const uint32_t> a, std::span<const uint32_t> b, uint32_t c,
                      const TensorMode& mode);

// Block-scaled fp4 adds each 16 products exactly, and multiplies that by two scales. Those are its terms.
struct ScaledGroup {
  float sum = 0;
  uint32_t a_scale = 0;  // as f32
  uint32_t b_scale = 0;
};
uint32_t sum_groups(std::span<const ScaledGroup> groups, uint32_t c, Format scales);

}  // namespace ptxemu::numerics
