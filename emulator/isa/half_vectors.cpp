// Vector handlers for f16 and bf16 arithmetic without modifiers. The rest falls to float_arithmetic.cpp.
#include "emulator/isa/half_floats.h"

namespace ptxemu::isa {
namespace {

namespace host = numerics::host;
using numerics::Format;

Semantics select_add(Selection& selection) {
  return lanewise_halves(selection, []<Format kFormat> { return host::add_halves<kFormat>; });
}

Semantics select_sub(Selection& selection) {
  return lanewise_halves(selection, []<Format kFormat> { return host::sub_halves<kFormat>; });
}

Semantics select_mul(Selection& selection) {
  return lanewise_halves(selection, []<Format kFormat> { return host::mul_halves<kFormat>; });
}

Semantics select_fma(Selection& selection) {
  return lanewise_halves(selection, []<Format kFormat> { return host::fma_halves<kFormat>; });
}

Semantics select_abs(Selection& selection) {
  return lanewise_halves(selection, []<Format kFormat> { return host::abs_half<kFormat>; });
}

Semantics select_neg(Selection& selection) {
  return lanewise_halves(selection, []<Format kFormat> { return host::neg_half<kFormat>; });
}

Semantics select_min(Selection& selection) {
  return lanewise_halves(selection, []<Format kFormat> { return host::extreme_of_halves<kFormat, false>; });
}

Semantics select_max(Selection& selection) {
  return lanewise_halves(selection, []<Format kFormat> { return host::extreme_of_halves<kFormat, true>; });
}

constexpr Row kRows[] = {
    {Opcode::Add, select_add}, {Opcode::Sub, select_sub}, {Opcode::Mul, select_mul},
    {Opcode::Fma, select_fma}, {Opcode::Abs, select_abs}, {Opcode::Neg, select_neg},
    {Opcode::Min, select_min}, {Opcode::Max, select_max},
};

}  // namespace

Family half_vector_family() { return kRows; }

}  // namespace ptxemu::isa
