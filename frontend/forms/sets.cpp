// The sets of modifiers that rows name with a dollar sign.
#include "frontend/forms/form.h"

namespace ptxemu::ptx {

std::span<const NamedSet> named_sets() {
  static constexpr NamedSet kSets[] = {
      // Types.
      {"bits", "b16|b32|b64"},
      {"unsigned", "u16|u32|u64"},
      {"signed", "s16|s32|s64"},
      {"int", "$unsigned|$signed"},
      {"int8", "u8|s8"},
      {"int32", "u32|s32"},
      {"int64", "u64|s64"},
      {"half", "f16|f16x2|bf16|bf16x2"},
      {"f8", "e4m3|e5m2"},
      {"tiny", "$f8|e3m2|e2m3|e2m1"},
      {"tiny_pair", "e4m3x2|e5m2x2|e3m2x2|e2m3x2|e2m1x2"},
      {"word", "b32|b64|$int32|$int64|f32|f64"},
      {"memory", "b8|$bits|b128|$int8|$int|f32|f64"},
      {"multimem", "$word|$half|$f8|e4m3x2|e5m2x2|e4m3x4|e5m2x4"},
      {"truth", "$int32|f32|f16|bf16"},
      {"vec", "v2|v4|v8"},

      // Arithmetic.
      {"rnd", "rn|rz|rm|rp"},
      {"irnd", "rni|rzi|rmi|rpi"},
      {"order", "eq|ne|lt|le|gt|ge"},
      {"float_order", "$order|equ|neu|ltu|leu|gtu|geu|num|nan"},
      {"bool", "and|or|xor"},
      {"reduction", "$bool|add|inc|dec|min|max"},

      // Memory.
      {"cta_shared", "shared|shared::cta"},
      {"shared", "$cta_shared|shared::cluster"},
      {"coherent", "global|$shared"},
      {"window", "const|$coherent|local|param|param::entry"},
      {"sem", "relaxed|acquire|release|acq_rel"},
      {"scope", "cta|cluster|gpu|sys"},
      {"l1_evict", "L1::evict_normal|L1::evict_unchanged|L1::evict_first|L1::evict_last|L1::no_allocate"},
      {"l2_evict", "L2::evict_normal|L2::evict_first|L2::evict_last"},
      {"prefetch", "L2::64B|L2::128B|L2::256B"},
      {"dim", "1d|2d|3d|4d|5d"},
      {"im2col", "im2col|im2col::w|im2col::w::128"},
      {"cta_group", "cta_group::1|cta_group::2"},

      // Textures and surfaces.
      {"surface", "1d|2d|3d|a1d|a2d"},
      {"geometry", "$surface|cube|acube|2dms|a2dms"},
      {"texel", "$int32|f16|f16x2|f32"},
      {"clamp", "trap|clamp|zero"},
      {"image_query", "width|height|depth|channel_data_type|channel_order|array_size"},

      // Matrices.
      {"layout", "row|col"},
      {"sp", "sp|sp::ordered_metadata"},
      {"wmma_k16", "m16n16k16|m8n32k16|m32n8k16"},
      {"wmma_shape", "$wmma_k16|m16n16k8|m8n8k4|m8n8k32|m8n8k128"},
      {"wmma_input", "f16|bf16|tf32|f64|$int8|u4|s4|b1"},
      {"plain_kind", "kind::f16|kind::tf32|kind::f8f6f4|kind::i8"},
      {"scaled_kind", "kind::mxf8f6f4|kind::mxf4|kind::mxf4nvf4"},
      {"scale_vec", "scale_vec::1X|scale_vec::2X|scale_vec::4X"},
      {"tmem_shape", "16x64b|16x128b|16x256b|32x32b|16x32bx2"},
      {"repeat", "x1|x2|x4|x8|x16|x32|x64|x128"},
      {"collector_a", "collector::a::fill|collector::a::use|collector::a::lastuse|collector::a::discard"},
      {"collector_b", "collector::b*::fill|collector::b*::use|collector::b*::lastuse|collector::b*::discard"},
  };
  return kSets;
}

}  // namespace ptxemu::ptx
