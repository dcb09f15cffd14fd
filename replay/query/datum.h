// What queries ask about the values of a step.
#pragma once

#include <cstdint>
#include <optional>

#include "emulator/ir/datum.h"
#include "emulator/record/steps.h"

namespace ptxemu::trace {

using ptxemu::bytes_of;

inline unsigned bytes_of(const Operand& operand) { return (operand.bits + 7) / 8; }
ptx::Type untyped(unsigned bytes);  // the least that holds so many

template <class Test>
LaneMask lanes_where(LaneMask among, Test test) {
  LaneMask lanes;
  for (const unsigned lane : among) lanes |= test(lane) ? LaneMask::only(lane) : LaneMask{};
  return lanes;
}

// The lanes in which the op gave the math library's constant for a domain error.
LaneMask answering_lanes(const Step& step, LaneMask among);
Datum answer_in(const Step& step, unsigned lane);  // the result, as the math library means it

// The lanes in which the op took a subnormal operand for zero, or gave zero for a result that is none.
LaneMask flushing_lanes(const Step& step, LaneMask among);

}  // namespace ptxemu::trace
