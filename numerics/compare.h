// The order of floats: comparisons, min and max.
#pragma once

#include "numerics/format.h"

namespace ptxemu::numerics {

enum class Order : uint8_t { Less, Equal, Greater, Unordered };

// The two zeros are equal.
Order compare(Format format, uint64_t a, uint64_t b, Subnormals subnormals = Subnormals::Keep);

struct MinMaxMode {
  Subnormals subnormals = Subnormals::Keep;
  bool nan_wins = false;     // .NaN: one NaN operand gives a NaN, not the other operand
  bool xorsign_abs = false;  // .xorsign.abs: choose among magnitudes, and give the sign of a · b
};

// Here -0 is less than +0.
uint64_t min(Format format, uint64_t a, uint64_t b, MinMaxMode mode = {});
uint64_t max(Format format, uint64_t a, uint64_t b, MinMaxMode mode = {});

}  // namespace ptxemu::numerics
