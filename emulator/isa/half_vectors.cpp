// Vector handlers for f16 and bf16 arithmetic without modifiers. The rest falls to float_arithmetic.cpp.
#include "emulator/isa/half_floats.h"

namespace ptxemu::isa {
namespace {

namespace host = numerics::host;
using numerics::Format;

Semantics select_add(Request& request) {
  return lanewise_halves(request, []<Format kFormat> { return host::add_halves<kFormat>; });
}

Semantics select_sub(Request& request) {
  return lanewise_halves(request, []<Format kFormat> { return host::sub_halves<kFormat>; });
}

Semantics select_mul(Request& request) {
  return lanewise_halves(request, []<Format kFormat> { return host::mul_halves<kFormat>; });
}

Semantics select_fma(Request& request) {
  return lanewise_halves(request, []<Format kFormat> { return host::fma_halves<kFormat>; });
}

Semantics select_abs(Request& request) {
  return lanewise_halves(request, []<Format kFormat> { return host::abs_half<kFormat>; });
}

Semantics select_neg(Request& request) {
  return lanewise_halves(request, []<Format kFormat> { return host::neg_half<kFormat>; });
}

Semantics select_min(Request& request) {
  return lanewise_halves(request, []<Format kFormat> { return host::extreme_of_halves<kFormat, false>; });
}

Semantics select_max(Request& request) {
  return lanewise_halves(request, []<Format kFormat> { return host::extreme_of_halves<kFormat, true>; });
}

constexpr Row kRows[] = {
    {"add", select_add}, {"sub", select_sub}, {"mul", select_mul}, {"fma", select_fma},
    {"abs", select_abs}, {"neg", select_neg}, {"min", select_min}, {"max", select_max},
};

}  // namespace

Family half_vector_family() { return kRows; }

}  // namespace ptxemu::isa
