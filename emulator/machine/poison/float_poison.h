// Where NaN and infinity are born, and how long they matter.
#pragma once

#include <span>

#include "emulator/ir/dependence.h"
#include "emulator/machine/poison/step.h"

namespace ptxemu {

struct PoisonedDatum : Datum {
  Poison poison;
};

LaneMask non_finite_lanes(ptx::Type type, const Lanes<uint64_t>& values,
                          FloatClass least = FloatClass::Infinity);

// The poison of a float that was computed from sources none of which is unwritten.
Poison float_poison(Step& step, unsigned lane, const Datum& result, std::span<const PoisonedDatum> sources);

// A number for each lane that sums up all that `float_poison` asks of the values of a step's operands.
void float_traits(const Step& step, Lanes<uint64_t>& traits);

// Whether a poison's infinity is one that an exponential made.
bool is_exponential(const Poison& poison);

// Whether the poisoned bytes of a value read as a NaN, or as an infinity, in some format. The type of
// a store says nothing: floats travel as integers, and in packs.
bool still_nan(uint64_t bits, unsigned bytes, const Poison& poison);
bool still_infinite(uint64_t bits, unsigned bytes, const Poison& poison);

}  // namespace ptxemu
