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
Semantics for_nearest(Request& request, Choose choose) {
  if (request.instruction.types.size() != 1 || !rounds_to_nearest(request)) return {};
  return for_host_float(request, request.type(), choose);
}

// Calls `choose.operator()<kMode>()` for an f32 form with this one directed rounding.
template <Rounding kRounding, class Choose>
Semantics for_directed(Request& request, Choose choose) {
  if (request.instruction.types.size() != 1 || request.type() != ptx::Type::F32) return {};
  return request.take("ftz") ? choose.template operator()<Mode{kRounding, kFlush}>()
                             : choose.template operator()<Mode{kRounding, kKeep}>();
}

Semantics select_add(Request& request) {
  if (rounding_of(request) == Rounding::TowardZero) {  // in roundf and log1pf
    return for_directed<Rounding::TowardZero>(
        request, []<Mode kMode> { return lanewise_float<host::add<uint32_t, kMode>>(); });
  }
  return for_nearest(
      request, []<class Bits, Subnormals kFtz> { return lanewise_float<host::add<Bits, kNearest<kFtz>>>(); });
}

Semantics select_sub(Request& request) {
  return for_nearest(
      request, []<class Bits, Subnormals kFtz> { return lanewise_float<host::sub<Bits, kNearest<kFtz>>>(); });
}

Semantics select_mul(Request& request) {
  return for_nearest(
      request, []<class Bits, Subnormals kFtz> { return lanewise_float<host::mul<Bits, kNearest<kFtz>>>(); });
}

Semantics select_fma(Request& request) {
  if (rounding_of(request) == Rounding::Down) {  // in expf
    return for_directed<Rounding::Down>(
        request, []<Mode kMode> { return lanewise_float<host::fma<uint32_t, kMode>>(); });
  }
  return for_nearest(
      request, []<class Bits, Subnormals kFtz> { return lanewise_float<host::fma<Bits, kNearest<kFtz>>>(); });
}

Semantics select_div(Request& request) {
  return for_nearest(request,
                     []<class Bits, Subnormals kFtz> { return lanewise_float<host::div<Bits, kFtz>>(); });
}

Semantics select_rcp(Request& request) {
  return for_nearest(request,
                     []<class Bits, Subnormals kFtz> { return lanewise_float<host::rcp<Bits, kFtz>>(); });
}

Semantics select_sqrt(Request& request) {
  return for_nearest(request,
                     []<class Bits, Subnormals kFtz> { return lanewise_float<host::sqrt<Bits, kFtz>>(); });
}

Semantics select_abs(Request& request) {
  return for_nearest(request,
                     []<class Bits, Subnormals kFtz> { return lanewise_float<host::abs<Bits, kFtz>>(); });
}

Semantics select_neg(Request& request) {
  return for_nearest(request,
                     []<class Bits, Subnormals kFtz> { return lanewise_float<host::neg<Bits, kFtz>>(); });
}

Semantics select_min(Request& request) {
  if (request.sources() != 2) return {};
  return for_nearest(request,
                     []<class Bits, Subnormals kFtz> { return lanewise_float<host::min<Bits, kFtz>>(); });
}

Semantics select_max(Request& request) {
  if (request.sources() != 2) return {};
  return for_nearest(request,
                     []<class Bits, Subnormals kFtz> { return lanewise_float<host::max<Bits, kFtz>>(); });
}

constexpr Row kRows[] = {
    {"add", select_add}, {"sub", select_sub}, {"mul", select_mul}, {"fma", select_fma},
    {"mad", select_fma}, {"div", select_div}, {"rcp", select_rcp}, {"sqrt", select_sqrt},
    {"abs", select_abs}, {"neg", select_neg}, {"min", select_min}, {"max", select_max},
};

}  // namespace

Family float_vector_family() { return kRows; }

}  // namespace ptxemu::isa
