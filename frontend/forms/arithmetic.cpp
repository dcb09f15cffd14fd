// Integer, floating-point, comparison and logic instructions.
#include "frontend/forms/form.h"

namespace ptxemu::ptx {

std::span<const Form> arithmetic_forms() {
  using enum Dataflow;
  static constexpr Form kForms[] = {
      // PTX ISA, "Integer Arithmetic Instructions".
      {"add|sub|div|rem|min|max.$int", "=d, a, b", Compute},
      {"add|min|max.u16x2|s16x2", "=d, a, b", Compute},
      {"add|sub.sat.s32", "=d, a, b", Compute},
      {"min|max.relu.s32|s16x2", "=d, a, b", Compute},
      {"mul.hi|lo.$int", "=d, a, b", Compute},
      {"mul.wide.u16|u32|s16|s32", "=d:wide, a, b", Compute},
      {"mad.hi|lo.$int", "=d, a, b, c", Compute},
      {"mad.wide.u16|u32|s16|s32", "=d:wide, a, b, c:wide", Compute},
      {"mad|mad24.hi.sat.s32", "=d, a, b, c", Compute},
      {"mul24.hi|lo.$int32", "=d, a, b", Compute},
      {"mad24.hi|lo.$int32", "=d, a, b, c", Compute},
      {"sad.$int", "=d, a, b, c", Compute},
      {"abs|neg.$signed", "=d, a", Compute},
      {"popc|clz.b32|b64", "=d:u32, a", Compute},
      {"bfind{.shiftamt}.$int32|$int64", "=d:u32, a", Compute},
      {"fns.b32", "=d, mask, base:u32, offset:s32", Compute},
      {"brev.b32|b64", "=d, a", Compute},
      {"bfe.$int32|$int64", "=d, a, start:u32, length:u32", Bytewise},
      {"bfi.b32|b64", "=d, a, b, start:u32, length:u32", Bytewise},
      {"szext.clamp|wrap.$int32", "=d, a, width:u32", Compute},
      {"bmsk.clamp|wrap.b32", "=d, start:u32, width:u32", Compute},
      {"dp4a.u32.$int32", "=d:1, a, b:1, c:1", Compute},
      {"dp4a.s32.$int32", "=d, a, b:1, c", Compute},
      {"dp2a.lo|hi.u32.$int32", "=d:1, a, b:1, c:1", Compute},
      {"dp2a.lo|hi.s32.$int32", "=d, a, b:1, c", Compute},

      // "Extended-Precision Integer Arithmetic Instructions".
      {"add|sub.cc.$int32|$int64", "=d, a, b", Compute},
      {"addc|subc{.cc}.$int32|$int64", "=d, a, b", Compute},
      {"mad.hi|lo.cc.$int32|$int64", "=d, a, b, c", Compute},
      {"madc.hi|lo{.cc}.$int32|$int64", "=d, a, b, c", Compute},

      // "Floating-Point Instructions".
      {"testp.finite|infinite|number|notanumber|normal|subnormal.f32|f64", "=p:pred, a", Compute},
      {"copysign.f32|f64", "=d, a, b", Compute},
      {"add|sub|mul{.$rnd}{.ftz}{.sat}.f32", "=d, a, b", Compute},
      {"add|sub|mul{.$rnd}{.ftz}.f32x2", "=d, a, b", Compute},
      {"add|sub|mul{.$rnd}.f64", "=d, a, b", Compute},
      {"fma|mad.$rnd{.ftz}{.sat}.f32", "=d, a, b, c", Compute},
      {"fma.$rnd{.ftz}.f32x2", "=d, a, b, c", Compute},
      {"fma|mad.$rnd.f64", "=d, a, b, c", Compute},
      {"div.approx|full|$rnd{.ftz}.f32", "=d, a, b", Compute},
      {"div.$rnd.f64", "=d, a, b", Compute},
      {"abs|neg{.ftz}.f32|f16|f16x2", "=d, a", Compute},
      {"abs|neg.f64|bf16|bf16x2", "=d, a", Compute},
      {"min|max{.ftz}{.NaN}{.xorsign.abs}.f32|f16|f16x2", "=d, a, b", Compute},
      {"min|max{.ftz}{.NaN}{.abs}.f32", "=d, a, b, c", Compute},
      {"min|max.f64", "=d, a, b", Compute},
      {"rcp|sqrt.approx|$rnd{.ftz}.f32", "=d, a", Compute},
      {"rcp|sqrt.$rnd.f64", "=d, a", Compute},
      {"rcp.approx|$rnd.ftz.f64", "=d, a", Compute},  // the manual lists only .approx
      {"rsqrt.approx{.ftz}.f32|f64", "=d, a", Compute},
      {"sin|cos|lg2|ex2.approx{.ftz}.f32", "=d, a", Compute},
      {"tanh.approx.f32|$half", "=d, a", Compute},

      // "Half Precision Floating-Point Instructions".
      {"add|sub|mul{.rn}{.ftz}{.sat}.f16|f16x2", "=d, a, b", Compute},
      {"add|sub|mul{.rn}.bf16|bf16x2", "=d, a, b", Compute},
      {"fma.rn{.ftz}{.sat|relu}.f16|f16x2", "=d, a, b, c", Compute},
      {"fma.rn{.relu}.bf16|bf16x2", "=d, a, b, c", Compute},
      {"fma.rn.oob{.relu}.$half", "=d, a, b, c", Compute},
      {"fma.rn.oob.sat.f16|f16x2", "=d, a, b, c", Compute},  // not in the manual
      {"min|max{.NaN}{.xorsign.abs}.bf16|bf16x2", "=d, a, b", Compute},
      {"ex2.approx.f16|f16x2", "=d, a", Compute},
      {"ex2.approx.ftz.bf16|bf16x2", "=d, a", Compute},

      // "Mixed Precision Floating-Point Instructions".
      {"add|sub{.$rnd}{.sat}.f32.f16|bf16", "=d, a:1, c", Compute},
      {"fma.$rnd{.sat}.f32.f16|bf16", "=d, a:1, b:1, c", Compute},

      // "Comparison and Selection Instructions", and their half precision kin.
      {"setp.eq|ne{.$bool}.$bits", "=p:pred{|q}, a, b, c:pred?$bool", Compute},
      {"setp.$order{.$bool}.$signed", "=p:pred{|q}, a, b, c:pred?$bool", Compute},
      {"setp.$order|lo|ls|hi|hs{.$bool}.$unsigned", "=p:pred{|q}, a, b, c:pred?$bool", Compute},
      {"setp.$float_order{.$bool}{.ftz}.f32|f16|f16x2", "=p:pred{|q}, a, b, c:pred?$bool", Compute},
      {"setp.$float_order{.$bool}.f64|bf16|bf16x2", "=p:pred{|q}, a, b, c:pred?$bool", Compute},
      {"set.eq|ne{.$bool}.$truth.$bits", "=d, a:1, b:1, c:pred?$bool", Compute},
      {"set.$order{.$bool}.$truth.$signed", "=d, a:1, b:1, c:pred?$bool", Compute},
      {"set.$order|lo|ls|hi|hs{.$bool}.$truth.$unsigned", "=d, a:1, b:1, c:pred?$bool", Compute},
      {"set.$float_order{.$bool}{.ftz}.$int32|f32|f16.f32", "=d, a:1, b:1, c:pred?$bool", Compute},
      {"set.$float_order{.$bool}.$truth.f64", "=d, a:1, b:1, c:pred?$bool", Compute},
      {"set.$float_order{.$bool}.bf16.f16|f32", "=d, a:1, b:1, c:pred?$bool", Compute},
      {"set.$float_order{.$bool}{.ftz}.u16|s16|$int32|f16.f16", "=d, a:1, b:1, c:pred?$bool", Compute},
      {"set.$float_order{.$bool}.u16|s16|$int32|bf16.bf16", "=d, a:1, b:1, c:pred?$bool", Compute},
      {"set.$float_order{.$bool}{.ftz}.$int32|f16x2.f16x2", "=d, a:1, b:1, c:pred?$bool", Compute},
      {"set.$float_order{.$bool}.$int32|bf16x2.bf16x2", "=d, a:1, b:1, c:pred?$bool", Compute},
      {"selp.$bits|$int|f32|f64", "=d, a, b, c:pred", Select},
      {"slct.$bits|$int|f32|f64.s32", "=d, a, b, c:1", Select},
      {"slct{.ftz}.$bits|$int|f32|f64.f32", "=d, a, b, c:1", Select},

      // "Logic and Shift Instructions".
      {"and|or|xor.pred|$bits", "=d, a, b", Bytewise},
      {"not.pred|$bits", "=d, a", Bytewise},
      {"cnot.$bits", "=d, a", Compute},
      {"lop3.b32", "=d, a, b, c, #table", Bytewise},
      {"lop3.or|and.b32", "=d|p, a, b, c, #table, q:pred", Bytewise},
      {"shf.l|r.clamp|wrap.b32", "=d, a, b, count:u32", Bytewise},
      {"shl.$bits", "=d, a, count:u32", Bytewise},
      {"shr.$bits|$int", "=d, a, count:u32", Bytewise},
      {"prmt.b32{.f4e|b4e|rc8|ecl|ecr|rc16}", "=d, a, b, c", Bytewise},
  };
  return kForms;
}

}  // namespace ptxemu::ptx
