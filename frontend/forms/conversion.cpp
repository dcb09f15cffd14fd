// PTX ISA, "Data Movement and Conversion Instructions": those that touch no memory.
#include "frontend/forms/form.h"

namespace ptxemu::ptx {

std::span<const Form> conversion_forms() {
  static constexpr Form kForms[] = {
      {"mov.pred|$bits|b128|$int|f32|f64", "=d, a"},
      {"mov.$bits|b128", "=d, a*parts"},
      {"mov.$bits|b128", "=d*parts, a"},
      {"mov.v2|v4.$bits|$int|f32|f64", "=d*v, a*v"},
      {"cvta{.to}.$window.u32|u64", "=p, a"},
      {"isspacep.$window", "=p:pred, a:address"},
      {"mapa{.shared::cluster}.u32|u64", "=d, a, rank:u32"},
      {"getctarank{.shared::cluster}.u32|u64", "=d:u32, a"},

      // A conversion must name a rounding if it can lose precision.
      {"cvt{.sat}.$int8|$int.$int8|$int", "=~d, ~a:1"},
      {"cvt.$irnd{.ftz}{.sat}.$int8|$int.f32", "=~d, ~a:1"},
      {"cvt.$irnd{.sat}.$int8|$int.f16|f64", "=~d, ~a:1"},
      {"cvt.$irnd.$int8|$int.bf16", "=~d, ~a:1"},
      {"cvt.$rnd{.ftz}{.sat}.f32.$int8|$int|f64", "=~d, ~a:1"},
      {"cvt.$rnd{.sat}.f16|f64.$int8|$int", "=~d, ~a:1"},
      {"cvt{.$irnd}{.ftz}{.sat}.f32.f32", "=~d, ~a:1"},
      {"cvt{.$irnd}{.sat}.f64.f64", "=~d, ~a:1"},
      {"cvt{.$irnd}{.sat}.f16.f16", "=~d, ~a:1"},
      {"cvt{.$irnd}.bf16.bf16", "=~d, ~a:1"},
      {"cvt{.ftz}{.sat}.f32.f16", "=~d, ~a:1"},
      {"cvt{.$rnd}{.ftz}.f32.bf16", "=~d, ~a:1"},
      {"cvt{.ftz}{.sat}.f64.f32", "=~d, ~a:1"},
      {"cvt{.sat}.f64.f16", "=~d, ~a:1"},
      {"cvt.$rnd{.ftz}{.sat}.f16.f32", "=~d, ~a:1"},
      {"cvt.$rnd{.ftz}.bf16.f32", "=~d, ~a:1"},
      {"cvt.$rnd{.sat}.f16.f64", "=~d, ~a:1"},
      {"cvt.$rnd.bf16.$int8|$int|f64", "=~d, ~a:1"},
      {"cvt{.$rnd}.f16|f64.bf16", "=~d, ~a:1"},
      {"cvt{.$rnd}.bf16.f16", "=~d, ~a:1"},

      {"cvt.rn|rz{.relu}{.satfinite}.f16|bf16|tf32.f32", "=~d, ~a:1"},
      {"cvt.rna{.satfinite}.tf32.f32", "=d, a:1"},
      {"cvt.rn|rz{.relu}{.satfinite}.f16x2|bf16x2.f32", "=~d, ~a:1, ~b:1"},
      {"cvt.rs{.relu}{.satfinite}.f16x2|bf16x2.f32", "=d, a:1, b:1, random:b32"},
      {"cvt.rn.satfinite{.relu}.$tiny_pair.f32", "=~d, a:1, b:1"},
      {"cvt.rn.satfinite{.relu}.$tiny_pair.f16x2|bf16x2", "=~d, a:1"},
      {"cvt.rn{.relu}.f16x2.$tiny_pair", "=d, ~a:1"},
      {"cvt.rs.satfinite{.relu}.e4m3x4|e5m2x4|e2m1x4|e2m3x4|e3m2x4.f32", "=d, a:1*4, random:b32"},
      {"cvt.rz|rp{.satfinite}.ue8m0x2.f32", "=d, a:1, b:1"},
      {"cvt.rz|rp{.satfinite}.ue8m0x2.bf16x2", "=d, a:1"},
      {"cvt.rn.bf16x2.ue8m0x2", "=d, a:1"},
      {"cvt.pack.sat.u16|s16.s32", "=d:u32, a:1, b:1"},
      {"cvt.pack.sat.u2|s2|u4|s4|u8|s8.s32.b32", "=d:u32, a:1, b:1, c:2"},
  };
  return kForms;
}

}  // namespace ptxemu::ptx
