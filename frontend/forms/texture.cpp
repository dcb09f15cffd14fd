// Texture and surface instructions.
#include "frontend/forms/form.h"

namespace ptxemu::ptx {

std::span<const Form> texture_forms() {
  static constexpr Form kForms[] = {
      // PTX ISA, "Texture Instructions". The offset is a vector and the depth is not, so either may stand
      // alone.
      {"tex{.base|level|grad}.$geometry.v2|v4.$texel.s32|f32",
       "=d*v{|p}, [texture, sampler:u64?, at:1*texel], lod:1?level, dx:f32*any?grad, dy:f32*any?grad, "
       "offset:s32*any?, depth:f32?"},
      {"tex{.base|level|grad}.$geometry.v2|v4.$texel.s32|f32",
       "=d*v{|p}, [texture, sampler:u64?, at:1*texel], lod:1?level, dx:f32*any?grad, dy:f32*any?grad, "
       "depth:f32"},
      {"tld4.r|g|b|a.2d|a2d|cube|acube.v4.$int32|f32.f32",
       "=d*v{|p}, [texture, sampler:u64?, at:1*texel], offset:s32*any?, depth:f32?"},
      {"tld4.r|g|b|a.2d|a2d|cube|acube.v4.$int32|f32.f32",
       "=d*v{|p}, [texture, sampler:u64?, at:1*texel], depth:f32"},
      {"txq.$image_query|normalized_coords|num_mipmap_levels|num_samples.b32", "=d, [texture]"},
      {"txq.force_unnormalized_coords|filter_mode|addr_mode_0|addr_mode_1|addr_mode_2.b32", "=d, [sampler]"},
      {"txq.level.width|height|depth.b32", "=d, [texture], lod:s32"},
      {"istypep.texref|samplerref|surfref", "=p:pred, a:u64"},

      // "Surface Instructions".
      {"suld.b.$surface{.ca|cg|cs|cv}{.v2|v4}.b8|$bits.$clamp", "=~d*v, [surface, at:s32*texel]"},
      {"sust.b|p.$surface{.wb|cg|cs|wt}{.v2|v4}.b8|$bits.$clamp", "[surface, at:s32*texel], ~c*v"},
      {"sured.b|p.add|min|max|and|or.1d|2d|3d.b32|b64|$int32|$int64.$clamp", "[surface, at:s32*texel], c"},
      {"suq.$image_query|memory_layout.b32", "=d, [surface]"},
  };
  return kForms;
}

}  // namespace ptxemu::ptx
