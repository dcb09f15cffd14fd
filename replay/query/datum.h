// One thread's value, and what queries ask about it.
#pragma once

#include <cstdint>
#include <optional>

#include "emulator/record/steps.h"

namespace ptxemu::trace {

inline unsigned bytes_of(ptx::Type type) { return (ptx::bits_of(type) + 7) / 8; }
inline unsigned bytes_of(const Operand& operand) { return (operand.bits + 7) / 8; }
ptx::Type untyped(unsigned bytes);  // the least that holds so many

enum class FloatClass : uint8_t { Zero, Subnormal, Normal, Infinity, Nan };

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

// The lanes in which the op gave the math library's constant for a domain error.
LaneMask answering_lanes(const Step& step, LaneMask among);
Datum answer_in(const Step& step, unsigned lane);  // the result, as the math library means it

// The lanes in which the op took a subnormal operand for zero, or gave zero for a result that is none.
LaneMask flushing_lanes(const Step& step, LaneMask among);

}  // namespace ptxemu::trace
