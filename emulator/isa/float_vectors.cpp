// Vector handlers for the f32 and f64 arithmetic that real kernels are full of. A form that is not
// here, or has a flag that is not taken here, falls to float_arithmetic.cpp.
#include "emulator/isa/floats.h"

namespace ptxemu::isa {
namespace {

namespace host = numerics::host;
using numerics::Mode;
using numerics::Rounding;
using numerics::Subnormals;

template <Subnormals kSubnormals>
constexpr Mode kNearest{Rounding::NearestEven, kSubnormals};

template <class Choose>
Semantics for_nearest(Selection& selection, Choose choose) {
  if (selection.instruction.types.size() != 1 || !rounds_to_nearest(selection)) return {};
  return for_host_float(selection, selection.type(), choose);
}

// Calls `choose.operator()<kMode>()` for an f32 form with this one directed rounding.
template <Rounding kRounding, class Choose>
Semantics for_directed(Selection& selection, Choose choose) {
  if (selection.instruction.types.size() != 1 || selection.type() != ptx::Type::F32) return {};
  return selection.take("ftz") ? choose.template operator()<Mode{kRounding, kFlush}>()
                               : choose.template operator()<Mode{kRounding, kKeep}>();
}

Semantics select_add(Selection& selection) {
  if (rounding_of(selection) == Rounding::TowardZero) {  // in roundf and log1pf
    return for_directed<Rounding::TowardZero>(
        selection, []<Mode kMode> { return lanewise_float<host::add<uint32_t, kMode>>(); });
  }
  return for_nearest(selection, []<class Bits, Subnormals kFtz> {
    return lanewise_float<host::add<Bits, kNearest<kFtz>>>();
  });
}

Semantics select_sub(Selection& selection) {
  return for_nearest(selection, []<class Bits, Subnormals kFtz> {
    return lanewise_float<host::sub<Bits, kNearest<kFtz>>>();
  });
}

Semantics select_mul(Selection& selection) {
  return for_nearest(selection, []<class Bits, Subnormals kFtz> {
    return lanewise_float<host::mul<Bits, kNearest<kFtz>>>();
  });
}

Semantics select_fma(Selection& selection) {
  if (rounding_of(selection) == Rounding::Down) {  // in expf
    return for_directed<Rounding::Down>(
        selection, []<Mode kMode> { return lanewise_float<host::fma<uint32_t, kMode>>(); });
  }
  return for_nearest(selection, []<class Bits, Subnormals kFtz> {
    return lanewise_float<host::fma<Bits, kNearest<kFtz>>>();
  });
}

Semantics select_div(Selection& selection) {
  return for_nearest(selection,
                     []<class Bits, Subnormals kFtz> { return lanewise_float<host::div<Bits, kFtz>>(); });
}

Semantics select_rcp(Selection& selection) {
  return for_nearest(selection,
                     []<class Bits, Subnormals kFtz> { return lanewise_float<host::rcp<Bits, kFtz>>(); });
}

Semantics select_sqrt(Selection& selection) {
  return for_nearest(selection,
                     []<class Bits, Subnormals kFtz> { return lanewise_float<host::sqrt<Bits, kFtz>>(); });
}

Semantics select_abs(Selection& selection) {
  return for_nearest(selection,
                     []<class Bits, Subnormals kFtz> { return lanewise_float<host::abs<Bits, kFtz>>(); });
}

Semantics select_neg(Selection& selection) {
  return for_nearest(selection,
                     []<class Bits, Subnormals kFtz> { return lanewise_float<host::neg<Bits, kFtz>>(); });
}

Semantics select_min(Selection& selection) {
  if (selection.sources() != 2) return {};
  return for_nearest(selection,
                     []<class Bits, Subnormals kFtz> { return lanewise_float<host::min<Bits, kFtz>>(); });
}

Semantics select_max(Selection& selection) {
  if (selection.sources() != 2) return {};
  return for_nearest(selection,
                     []<class Bits, Subnormals kFtz> { return lanewise_float<host::max<Bits, kFtz>>(); });
}

constexpr Row kRows[] = {
    {Opcode::Add, select_add}, {Opcode::Sub, select_sub},   {Opcode::Mul, select_mul},
    {Opcode::Fma, select_fma}, {Opcode::Mad, select_fma},   {Opcode::Div, select_div},
    {Opcode::Rcp, select_rcp}, {Opcode::Sqrt, select_sqrt}, {Opcode::Abs, select_abs},
    {Opcode::Neg, select_neg}, {Opcode::Min, select_min},   {Opcode::Max, select_max},
};

}  // namespace

Family float_vector_family() { return kRows; }

}  // namespace ptxemu::isa
