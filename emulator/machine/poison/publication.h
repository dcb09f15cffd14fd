// Global memory is where poison starts to matter. Once reported, it need not be reported again.
#pragma once

#include "emulator/machine/poison/float_poison.h"

namespace ptxemu {

inline const Poison kExcused{nullptr, Taint::Excused, UINT8_MAX};

struct Publication {
  bool reported = false;
  Poison kept;  // in memory
};

// What becomes of a value's poison when the value is stored there.
inline Publication publication_of(uint64_t bits, unsigned bytes, const Poison& poison, bool by_operator) {
  switch (poison.taint) {
    case Taint::Nan:
      if (!still_nan(bits, bytes, poison)) return {};
      return by_operator ? Publication{false, poison} : Publication{true};
    case Taint::Infinity:
      return still_infinite(bits, bytes, poison) ? Publication{!by_operator, poison}
                                                 : Publication{!by_operator && !is_exponential(poison)};
    case Taint::Unwritten: return {false, poison};
    case Taint::Undefined: return {!by_operator};
    // It is a finding only once something comes of it, so it is followed until then.
    case Taint::Garbage: return {true, is_reported(poison) ? kExcused.on(poison.bytes) : poison};
    case Taint::Excused: return {false, kExcused.on(poison.bytes)};
    default: return {};
  }
}

}  // namespace ptxemu
