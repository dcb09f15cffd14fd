// Vector handlers for a function of halves, in its f16, bf16, f16x2 and bf16x2 forms.
#pragma once

#include "emulator/isa/floats.h"
#include "numerics/host_half.h"

namespace ptxemu::isa {

template <auto Function>
struct BothHalves;

template <class... Words, uint32_t (*Function)(Words...)>
struct BothHalves<Function> {
  static uint32_t lane(Words... words) { return Function(words...) | Function((words >> 16)...) << 16; }
};

// `choose.operator()<kFormat>()` returns the function for that format.
template <class Choose>
Semantics lanewise_halves(const Selection& selection, Choose /*choose*/) {
  constexpr auto kOfF16 = Choose{}.template operator()<numerics::kF16>();
  constexpr auto kOfBf16 = Choose{}.template operator()<numerics::kBf16>();
  if (!rounds_to_nearest(selection)) return {};
  switch (selection.type()) {
    case ptx::Type::F16: return lanewise_float<kOfF16>();
    case ptx::Type::Bf16: return lanewise_float<kOfBf16>();
    case ptx::Type::F16x2: return lanewise_float<BothHalves<kOfF16>::lane>();
    case ptx::Type::Bf16x2: return lanewise_float<BothHalves<kOfBf16>::lane>();
    default: return {};
  }
}

}  // namespace ptxemu::isa
