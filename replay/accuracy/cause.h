// How a line makes an error.
#pragma once

#include <cstdint>

namespace ptxemu::accuracy {

enum class Cause : uint8_t {
  Rounding,
  Conversion,
  Approximation,
  Flush,
  Underflow,
  Overflow,
  Comparison,
  Cancellation,
  Conditioning,
  // Kinds of rounding, which only a whole run tells apart.
  Accumulator,
  Absorption,
};

}  // namespace ptxemu::accuracy
