// Integer, floating-point, comparison and logic instructions.
#include "frontend/forms/form.h"

namespace ptxemu::ptx {

std::span<const Form> arithmetic_forms() {
  static constexpr Form kForms[] = {
      // PTX ISA, "Integer Arithmetic Instructions".
      {"add|sub|div|rem|min|max.$int", "=d, a, b"},
      {"add|min|max.u16x2|s16x2", "=d, a, b"},
      {"add|sub.sat.s32", "=d, a, b"},
      {"min|max.relu.s32|s16x2", "=d, a, b"},
      {"mul.hi|lo.$int", "=d, a, b"},
      {"mul.wide.u16|u32|s16|s32", "=d:wide, a, b"},
      {"mad.hi|lo.$int", "=d, a, b, c"},
      {"mad.wide.u16|u32|s16|s32", "=d:wide, a, b, c:wide"},
      {"mad|mad24.hi.sat.s32", "=d, a, b, c"},
      {"mul24.hi|lo.$int32", "=d, a, b"},
      {"mad24.hi|lo.$int32", "=d, a, b, c"},
      {"sad.$int", "=d, a, b, c"},
      {"abs|neg.$signed", "=d, a"},
      {"popc|clz.b32|b64", "=d:u32, a"},
      {"bfind{.shiftamt}.$int32|$int64", "=d:u32, a"},
      {"fns.b32", "=d, mask, base:u32, offset:s32"},
      {"brev.b32|b64", "=d, a"},
      {"bfe.$int32|$int64", "=d, a, start:u32, length:u32"},
      {"bfi.b32|b64", "=d, a, b, start:u32, length:u32"},
      {"szext.clamp|wrap.$int32", "=d, a, width:u32"},
      {"bmsk.clamp|wrap.b32", "=d, start:u32, width:u32"},
      {"dp4a.u32.$int32", "=d:1, a, b:1, c:1"},
      {"dp4a.s32.$int32", "=d, a, b:1, c"},
      {"dp2a.lo|hi.u32.$int32", "=d:1, a, b:1, c:1"},
      {"dp2a.lo|hi.s32.$int32", "=d, a, b:1, c"},

      // "Extended-Precision Integer Arithmetic Instructions".
      {"add|sub.cc.$int32|$int64", "=d, a, b"},
      {"addc|subc{.cc}.$int32|$int64", "=d, a, b"},
      {"mad.hi|lo.cc.$int32|$int64", "=d, a, b, c"},
      {"madc.hi|lo{.cc}.$int32|$int64", "=d, a, b, c"},

      // "Floating-Point Instructions".
      {"testp.finite|infinite|number|notanumber|normal|subnormal.f32|f64", "=p:pred, a"},
      {"copysign.f32|f64", "=d, a, b"},
      {"add|sub|mul{.$rnd}{.ftz}{.sat}.f32", "=d, a, b"},
      {"add|sub|mul{.$rnd}{.ftz}.f32x2", "=d, a, b"},
      {"add|sub|mul{.$rnd}.f64", "=d, a, b"},
      {"fma|mad.$rnd{.ftz}{.sat}.f32", "=d, a, b, c"},
      {"fma.$rnd{.ftz}.f32x2", "=d, a, b, c"},
      {"fma|mad.$rnd.f64", "=d, a, b, c"},
      {"div.approx|full|$rnd{.ftz}.f32", "=d, a, b"},
      {"div.$rnd.f64", "=d, a, b"},
      {"abs|neg{.ftz}.f32|f16|f16x2", "=d, a"},
      {"abs|neg.f64|bf16|bf16x2", "=d, a"},
      {"min|max{.ftz}{.NaN}{.xorsign.abs}.f32|f16|f16x2", "=d, a, b"},
      {"min|max{.ftz}{.NaN}{.abs}.f32", "=d, a, b, c"},
      {"min|max.f64", "=d, a, b"},
      {"rcp|sqrt.approx|$rnd{.ftz}.f32", "=d, a"},
      {"rcp|sqrt.$rnd.f64", "=d, a"},
      {"rcp.approx|$rnd.ftz.f64", "=d, a"},  // the manual lists only .approx
      {"rsqrt.approx{.ftz}.f32|f64", "=d, a"},
      {"sin|cos|lg2|ex2.approx{.ftz}.f32", "=d, a"},
      {"tanh.approx.f32|$half", "=d, a"},

      // "Half Precision Floating-Point Instructions".
      {"add|sub|mul{.rn}{.ftz}{.sat}.f16|f16x2", "=d, a, b"},
      {"add|sub|mul{.rn}.bf16|bf16x2", "=d, a, b"},
      {"fma.rn{.ftz}{.sat|relu}.f16|f16x2", "=d, a, b, c"},
      {"fma.rn{.relu}.bf16|bf16x2", "=d, a, b, c"},
      {"fma.rn.oob{.relu}.$half", "=d, a, b, c"},
      {"fma.rn.oob.sat.f16|f16x2", "=d, a, b, c"},  // not in the manual
      {"min|max{.NaN}{.xorsign.abs}.bf16|bf16x2", "=d, a, b"},
      {"ex2.approx.f16|f16x2", "=d, a"},
      {"ex2.approx.ftz.bf16|bf16x2", "=d, a"},

      // "Mixed Precision Floating-Point Instructions".
      {"add|sub{.$rnd}{.sat}.f32.f16|bf16", "=d, a:1, c"},
      {"fma.$rnd{.sat}.f32.f16|bf16", "=d, a:1, b:1, c"},

      // "Comparison and Selection Instructions", and their half precision kin.
      {"setp.eq|ne{.$bool}.$bits", "=p:pred{|q}, a, b, c:pred?$bool"},
      {"setp.$order{.$bool}.$signed", "=p:pred{|q}, a, b, c:pred?$bool"},
      {"setp.$order|lo|ls|hi|hs{.$bool}.$unsigned", "=p:pred{|q}, a, b, c:pred?$bool"},
      {"setp.$float_order{.$bool}{.ftz}.f32|f16|f16x2", "=p:pred{|q}, a, b, c:pred?$bool"},
      {"setp.$float_order{.$bool}.f64|bf16|bf16x2", "=p:pred{|q}, a, b, c:pred?$bool"},
      {"set.eq|ne{.$bool}.$truth.$bits", "=d, a:1, b:1, c:pred?$bool"},
      {"set.$order{.$bool}.$truth.$signed", "=d, a:1, b:1, c:pred?$bool"},
      {"set.$order|lo|ls|hi|hs{.$bool}.$truth.$unsigned", "=d, a:1, b:1, c:pred?$bool"},
      {"set.$float_order{.$bool}{.ftz}.$int32|f32|f16.f32", "=d, a:1, b:1, c:pred?$bool"},
      {"set.$float_order{.$bool}.$truth.f64", "=d, a:1, b:1, c:pred?$bool"},
      {"set.$float_order{.$bool}.bf16.f16|f32", "=d, a:1, b:1, c:pred?$bool"},
      {"set.$float_order{.$bool}{.ftz}.u16|s16|$int32|f16.f16", "=d, a:1, b:1, c:pred?$bool"},
      {"set.$float_order{.$bool}.u16|s16|$int32|bf16.bf16", "=d, a:1, b:1, c:pred?$bool"},
      {"set.$float_order{.$bool}{.ftz}.$int32|f16x2.f16x2", "=d, a:1, b:1, c:pred?$bool"},
      {"set.$float_order{.$bool}.$int32|bf16x2.bf16x2", "=d, a:1, b:1, c:pred?$bool"},
      {"selp.$bits|$int|f32|f64", "=d, a, b, c:pred"},
      {"slct.$bits|$int|f32|f64.s32", "=d, a, b, c:1"},
      {"slct{.ftz}.$bits|$int|f32|f64.f32", "=d, a, b, c:1"},

      // "Logic and Shift Instructions".
      {"and|or|xor.pred|$bits", "=d, a, b"},
      {"not.pred|$bits", "=d, a"},
      {"cnot.$bits", "=d, a"},
      {"lop3.b32", "=d, a, b, c, #table"},
      {"lop3.or|and.b32", "=d|p, a, b, c, #table, q:pred"},
      {"shf.l|r.clamp|wrap.b32", "=d, a, b, count:u32"},
      {"shl.$bits", "=d, a, count:u32"},
      {"shr.$bits|$int", "=d, a, count:u32"},
      {"prmt.b32{.f4e|b4e|rc8|ecl|ecr|rc16}", "=d, a, b, c"},
  };
  return kForms;
}

}  // namespace ptxemu::ptx
