// The .approx and .full instructions, which run on the special-function unit.
#include "numerics/approximate.h"

#include <bit>
#include <cmath>

#include "emulator/isa/half_floats.h"

namespace ptxemu::isa {
namespace {

namespace approximate = numerics::approximate;
namespace sfu = numerics::sfu;
using approximate::Division;
using numerics::Format;
using ptx::Type;
using Host = approximate::HostArithmetic;

// `--override exact` asks for a function in double precision, rounded once. No device has this form.
template <double (*Function)(double), bool kFlushes>
float exact(float x) {
  const auto flush = [](float y) {
    return kFlushes && std::fpclassify(y) == FP_SUBNORMAL ? std::copysign(0.0F, y) : y;
  };
  const float result = flush(static_cast<float>(Function(flush(x))));
  return std::isnan(result) ? std::bit_cast<float>(0x7fffffffU) : result;
}

template <double (*Function)(double), Semantics (*Approximate)(Selection&)>
Semantics or_exact(Selection& selection) {
  if (!selection.take("exact")) return Approximate(selection);
  selection.take("approx");
  return selection.take("ftz") ? per_lane<exact<Function, true>>() : per_lane<exact<Function, false>>();
}

double reciprocal_root(double x) { return 1 / std::sqrt(x); }

template <auto WithFtz, auto WithoutFtz>
Semantics select_f32(Selection& selection) {
  if (selection.type() != Type::F32 || !selection.take("approx")) return {};
  return selection.take("ftz") ? lanewise_float<WithFtz>() : lanewise_float<WithoutFtz>();
}

Semantics select_rcp(Selection& selection) {
  if (selection.type() != Type::F64) return select_f32<sfu::rcp, approximate::rcp<Host>>(selection);
  return selection.take("approx") && selection.take("ftz") ? lanewise_float<approximate::rcp_ftz_f64>()
                                                           : Semantics{};
}

Semantics select_rsqrt(Selection& selection) {
  if (selection.type() != Type::F64) return select_f32<sfu::rsqrt, approximate::rsqrt<Host>>(selection);
  if (!selection.take("approx")) return {};
  return selection.take("ftz") ? lanewise_float<approximate::rsqrt_ftz_f64>()
                               : lanewise_float<approximate::rsqrt_f64<Host>>();
}

Semantics select_ex2(Selection& selection) {
  if (selection.type() == Type::F32) return select_f32<sfu::ex2, approximate::ex2<Host>>(selection);
  // The bf16 forms always flush, and say so. The f16 ones never do.
  if (!selection.take("approx") ||
      (ptx::element_of(selection.type()) == Type::Bf16 && !selection.take("ftz")))
    return {};
  return lanewise_halves(selection, []<Format kFormat> { return approximate::of_half<kFormat, sfu::ex2>; });
}

Semantics select_tanh(Selection& selection) {
  if (!selection.take("approx")) return {};
  if (selection.type() == Type::F32) return lanewise_float<sfu::tanh>();
  return lanewise_halves(selection, []<Format kFormat> { return approximate::of_half<kFormat, sfu::tanh>; });
}

template <Division kDivision>
Semantics select_division(Selection& selection) {
  return selection.take("ftz") ? lanewise_float<approximate::div<kDivision, kFlush, Host>>()
                               : lanewise_float<approximate::div<kDivision, kKeep, Host>>();
}

Semantics select_div(Selection& selection) {
  if (selection.type() != Type::F32) return {};
  if (selection.take("approx")) return select_division<Division::Approx>(selection);
  return selection.take("full") ? select_division<Division::Full>(selection) : Semantics{};
}

constexpr Row kRows[] = {
    {Opcode::Rcp, select_rcp},
    {Opcode::Rsqrt, or_exact<reciprocal_root, select_rsqrt>},
    {Opcode::Sqrt, select_f32<sfu::sqrt, approximate::sqrt<Host>>},
    {Opcode::Ex2, or_exact<::exp2, select_ex2>},
    {Opcode::Lg2, or_exact<::log2, select_f32<sfu::lg2, approximate::lg2<Host>>>},
    {Opcode::Sin, or_exact<::sin, select_f32<sfu::sin, sfu::sin>>},
    {Opcode::Cos, or_exact<::cos, select_f32<sfu::cos, sfu::cos>>},
    {Opcode::Tanh, or_exact<::tanh, select_tanh>},
    {Opcode::Div, select_div},
};

}  // namespace

Family approximate_family() { return kRows; }

}  // namespace ptxemu::isa
