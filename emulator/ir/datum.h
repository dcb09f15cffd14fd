#pragma once

#include <cstdint>

#include "frontend/types.h"

namespace ptxemu {

enum class FloatClass : uint8_t { Zero, Subnormal, Normal, Infinity, Nan };

// A predicate counts as one.
inline unsigned bytes_of(ptx::Type type) { return (ptx::bits_of(type) + 7) / 8; }

// One lane of one operand.
struct Datum {
  ptx::Type type = ptx::Type::B32;
  uint64_t bits = 0;

  unsigned elements() const;  // more than one if it is packed
  Datum element(unsigned index) const;

  // The greatest among its elements. What is no float is Normal.
  FloatClass float_class() const;
  bool is_finite() const { return float_class() < FloatClass::Infinity; }
  double number() const;  // of its first element
};

}  // namespace ptxemu
