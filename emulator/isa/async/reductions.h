#pragma once

#include "emulator/isa/selection.h"
#include "emulator/machine/async/async_copy.h"

namespace ptxemu::isa {

// None is 0, so that one fits an op's mode as it is.
enum class Reduction : uint8_t { None, Add, Min, Max, Inc, Dec, And, Or, Xor };

inline Reduction take_reduction(Selection& selection) {
  return static_cast<Reduction>(
      1 + selection.take_one_of({"add", "min", "max", "inc", "dec", "and", "or", "xor"}));
}

// It has no `apply` if an H100 cannot do that to the type. Only f32 sums can flush.
ElementRule reduction_rule(Reduction reduction, ptx::Type type, bool flushes);

}  // namespace ptxemu::isa
