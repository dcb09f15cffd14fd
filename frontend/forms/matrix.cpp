// Tensor core instructions.
#include "frontend/forms/form.h"

namespace ptxemu::ptx {

std::span<const Form> matrix_forms() {
  static constexpr Form kForms[] = {
      // PTX ISA, "Warp Level Matrix Multiply-Accumulate Instructions": wmma.
      {"wmma.load.a.sync.aligned.$layout.$wmma_shape{.global|$cta_shared}.$wmma_input",
       "=r*A, [p], stride:u32?"},
      {"wmma.load.b.sync.aligned.$layout.$wmma_shape{.global|$cta_shared}.$wmma_input",
       "=r*B, [p], stride:u32?"},
      {"wmma.load.c.sync.aligned.$layout.$wmma_shape{.global|$cta_shared}.f16|f32|f64|s32",
       "=r*C, [p], stride:u32?"},
      {"wmma.store.d.sync.aligned.$layout.$wmma_shape{.global|$cta_shared}.f16|f32|f64|s32",
       "[p], r*C, stride:u32?"},
      {"wmma.mma.sync.aligned.$layout.$layout.$wmma_k16.f16|f32.f16|f32{.satfinite}",
       "=d*C, a:f16*A, b:f16*B, c:1*C"},
      {"wmma.mma.sync.aligned.$layout.$layout.$wmma_k16.s32.$int8.$int8.s32{.satfinite}",
       "=d*C, a:1*A, b:2*B, c:3*C"},
      {"wmma.mma.sync.aligned.$layout.$layout.$wmma_k16.f32.bf16.bf16.f32", "=d*C, a:1*A, b:2*B, c:3*C"},
      {"wmma.mma.sync.aligned.$layout.$layout.m16n16k8.f32.tf32.tf32.f32", "=d*C, a:1*A, b:2*B, c:3*C"},
      {"wmma.mma.sync.aligned.$layout.$layout.m8n8k4{.$rnd}.f64.f64.f64.f64", "=d*C, a:1*A, b:2*B, c:3*C"},
      {"wmma.mma.sync.aligned.row.col.m8n8k32.s32.u4|s4.u4|s4.s32{.satfinite}", "=d*C, a:1*A, b:2*B, c:3*C"},
      {"wmma.mma.xor|and.popc.sync.aligned.row.col.m8n8k128.s32.b1.b1.s32", "=d*C, a:1*A, b:2*B, c:3*C"},

      // mma, dense and then sparse.
      {"mma.sync.aligned.m8n8k4.$layout.$layout.f16|f32.f16.f16.f16|f32", "=d*C, a:1*A, b:2*B, c:3*C"},
      {"mma.sync.aligned.m16n8k8|m16n8k16.row.col.f16|f32.f16.f16.f16|f32", "=d*C, a:1*A, b:2*B, c:3*C"},
      {"mma.sync.aligned.m16n8k8|m16n8k16.row.col.f32.bf16.bf16.f32", "=d*C, a:1*A, b:2*B, c:3*C"},
      {"mma.sync.aligned.m16n8k4|m16n8k8.row.col.f32.tf32.tf32.f32", "=d*C, a:1*A, b:2*B, c:3*C"},
      {"mma.sync.aligned.m16n8k16|m16n8k32.row.col.f16|f32.$f8.$f8.f16|f32", "=d*C, a:1*A, b:2*B, c:3*C"},
      {"mma.sync.aligned.m8n8k4|m16n8k4|m16n8k8|m16n8k16.row.col{.$rnd}.f64.f64.f64.f64",
       "=d*C, a:1*A, b:2*B, c:3*C"},
      {"mma.sync.aligned.m8n8k16|m16n8k16|m16n8k32.row.col{.satfinite}.s32.$int8.$int8.s32",
       "=d*C, a:1*A, b:2*B, c:3*C"},
      {"mma.sync.aligned.m8n8k32|m16n8k32|m16n8k64.row.col{.satfinite}.s32.u4|s4.u4|s4.s32",
       "=d*C, a:1*A, b:2*B, c:3*C"},
      {"mma.sync.aligned.m8n8k128|m16n8k128|m16n8k256.row.col.s32.b1.b1.s32.xor|and.popc",
       "=d*C, a:1*A, b:2*B, c:3*C"},
      {"mma.$sp.sync.aligned.m16n8k16|m16n8k32.row.col.f16|f32.f16.f16.f16|f32",
       "=d*C, a:1*A, b:2*B, c:3*C, metadata:b32, #selector:u32"},
      {"mma.$sp.sync.aligned.m16n8k16|m16n8k32.row.col.f32.bf16.bf16.f32",
       "=d*C, a:1*A, b:2*B, c:3*C, metadata:b32, #selector:u32"},
      {"mma.$sp.sync.aligned.m16n8k8|m16n8k16.row.col.f32.tf32.tf32.f32",
       "=d*C, a:1*A, b:2*B, c:3*C, metadata:b32, #selector:u32"},
      {"mma.$sp.sync.aligned.m16n8k64.row.col.f16|f32.$f8.$f8.f16|f32",
       "=d*C, a:1*A, b:2*B, c:3*C, metadata:b32, #selector:u32"},
      {"mma.$sp.sync.aligned.m16n8k32|m16n8k64.row.col{.satfinite}.s32.$int8.$int8.s32",
       "=d*C, a:1*A, b:2*B, c:3*C, metadata:b32, #selector:u32"},
      {"mma.$sp.sync.aligned.m16n8k64|m16n8k128.row.col{.satfinite}.s32.u4|s4.u4|s4.s32",
       "=d*C, a:1*A, b:2*B, c:3*C, metadata:b32, #selector:u32"},
      {"mma{.$sp}.sync.aligned.m16n8k32|m16n8k64.row.col.kind::f8f6f4.f16|f32.$tiny.$tiny.f16|f32",
       "=d*C, a:1*A, b:2*B, c:3*C, metadata:b32?$sp, #selector:u32?$sp"},
      {"mma{.$sp}.sync.aligned.m16n8k32|m16n8k64|m16n8k128.row.col.$scaled_kind.block_scale"
       "{.$scale_vec}.f32.$tiny.$tiny.f32.ue8m0|ue4m3",
       "=d*C, a:1*A, b:2*B, c:3*C, metadata:b32?$sp, #selector:u32?$sp, scale_a:b32, select_a:u16*2, "
       "scale_b:b32, select_b:u16*2"},

      {"ldmatrix.sync.aligned.m8n8.x1|x2|x4{.trans}{.$cta_shared}.b16", "=r:b32*x, [p]"},
      {"ldmatrix.sync.aligned.m16n16.x1|x2.trans{.$cta_shared}.b8", "=r:b32*x, [p]"},
      {"ldmatrix.sync.aligned.m8n16|m16n16.x1|x2|x4{.trans}{.$cta_shared}.b8x16.b6x16_p32|b4x16_p64",
       "=r:b32*x, [p]"},
      {"stmatrix.sync.aligned.m8n8.x1|x2|x4{.trans}{.$cta_shared}.b16", "[p], r:b32*x"},
      {"stmatrix.sync.aligned.m16n8.x1|x2|x4.trans{.$cta_shared}.b8", "[p], r:b32*x"},
      {"movmatrix.sync.aligned.m8n8.trans.b16", "=d:b32, a:b32"},

      // "Asynchronous Warpgroup Level Matrix Multiply-Accumulate Instructions". A is a descriptor or
      // registers.
      {"wgmma.mma_async{.sp}.sync.aligned.m64n*k16|m64n*k32.f16|f32.f16|bf16.f16|bf16",
       "+d*C, a:b64, b:b64, metadata:b32?sp, #selector:u32?sp, use_d:pred, #scale_a:s32, #scale_b:s32, "
       "#transpose_a:u32, #transpose_b:u32"},
      {"wgmma.mma_async{.sp}.sync.aligned.m64n*k16|m64n*k32.f16|f32.f16|bf16.f16|bf16",
       "+d*C, a:1*A, b:b64, metadata:b32?sp, #selector:u32?sp, use_d:pred, #scale_a:s32, #scale_b:s32, "
       "#transpose_b:u32"},
      {"wgmma.mma_async{.sp}.sync.aligned.m64n*k8|m64n*k16.f32.tf32.tf32",
       "+d*C, a:b64, b:b64, metadata:b32?sp, #selector:u32?sp, use_d:pred, #scale_a:s32, #scale_b:s32"},
      {"wgmma.mma_async{.sp}.sync.aligned.m64n*k8|m64n*k16.f32.tf32.tf32",
       "+d*C, a:1*A, b:b64, metadata:b32?sp, #selector:u32?sp, use_d:pred, #scale_a:s32, #scale_b:s32"},
      {"wgmma.mma_async{.sp}.sync.aligned.m64n*k32|m64n*k64.f16|f32.$f8.$f8",
       "+d*C, a:b64, b:b64, metadata:b32?sp, #selector:u32?sp, use_d:pred, #scale_a:s32, #scale_b:s32"},
      {"wgmma.mma_async{.sp}.sync.aligned.m64n*k32|m64n*k64.f16|f32.$f8.$f8",
       "+d*C, a:1*A, b:b64, metadata:b32?sp, #selector:u32?sp, use_d:pred, #scale_a:s32, #scale_b:s32"},
      {"wgmma.mma_async{.sp}.sync.aligned.m64n*k32|m64n*k64{.satfinite}.s32.$int8.$int8",
       "+d*C, a:b64, b:b64, metadata:b32?sp, #selector:u32?sp, use_d:pred"},
      {"wgmma.mma_async{.sp}.sync.aligned.m64n*k32|m64n*k64{.satfinite}.s32.$int8.$int8",
       "+d*C, a:1*A, b:b64, metadata:b32?sp, #selector:u32?sp, use_d:pred"},
      {"wgmma.mma_async.sync.aligned.m64n*k256.s32.b1.b1.and.popc", "+d*C, a:b64, b:b64, use_d:pred"},
      {"wgmma.mma_async.sync.aligned.m64n*k256.s32.b1.b1.and.popc", "+d*C, a:1*A, b:b64, use_d:pred"},
      {"wgmma.fence|commit_group.sync.aligned", ""},
      {"wgmma.wait_group.sync.aligned", "#pending:u32"},

      // "TensorCore 5th Generation Family Instructions".
      {"tcgen05.alloc.$cta_group.sync.aligned{.shared::cta}.b32", "[to], columns:u32"},
      {"tcgen05.dealloc.$cta_group.sync.aligned.b32", "address, columns:u32"},
      {"tcgen05.relinquish_alloc_permit.$cta_group.sync.aligned", ""},
      {"tcgen05.ld.sync.aligned.$tmem_shape.$repeat{.pack::16b}.b32", "=r*x, [a], #split:u32?16x32bx2"},
      {"tcgen05.ld.red.sync.aligned.32x32b|16x32bx2.$repeat.min|max{.abs}{.NaN}.f32|$int32",
       "=r*x, =reduced, [a], #split:u32?16x32bx2"},
      {"tcgen05.st.sync.aligned.$tmem_shape.$repeat{.unpack::16b}.b32", "[a], #split:u32?16x32bx2, r*x"},
      {"tcgen05.wait::ld|wait::st.sync.aligned", ""},
      {"tcgen05.fence::before_thread_sync|fence::after_thread_sync", ""},
      {"tcgen05.cp.$cta_group.128x256b|4x256b|128x128b|64x128b|32x128b"
       "{.warpx2::02_13|warpx2::01_23|warpx4}{.b8x16.b6x16_p32|b4x16_p64}",
       "[to], from:b64"},
      {"tcgen05.shift.$cta_group.down", "[a]"},
      {"tcgen05.commit.$cta_group.mbarrier::arrive::one{.shared::cluster}{.multicast::cluster}.b64",
       "[barrier], ctas:b16?multicast::cluster"},
      {"tcgen05.mma{.sp}.$cta_group.$plain_kind{.$collector_a}",
       "[d], a:b64, b:b64, [metadata]?sp, descriptor:b32, disabled:b32*any, use_d:pred, #scale_d:u32?"},
      {"tcgen05.mma{.sp}.$cta_group.$plain_kind{.$collector_a}",
       "[d], a:b64, b:b64, [metadata]?sp, descriptor:b32, use_d:pred, #scale_d:u32?"},
      {"tcgen05.mma{.sp}.$cta_group.$plain_kind{.ashift}{.$collector_a}",
       "[d], [a], b:b64, [metadata]?sp, descriptor:b32, disabled:b32*any, use_d:pred, #scale_d:u32?"},
      {"tcgen05.mma{.sp}.$cta_group.$plain_kind{.ashift}{.$collector_a}",
       "[d], [a], b:b64, [metadata]?sp, descriptor:b32, use_d:pred, #scale_d:u32?"},
      {"tcgen05.mma{.sp}.$cta_group.$scaled_kind.block_scale{.$scale_vec|block16|block32}{.$collector_a}",
       "[d], a:b64, b:b64, [metadata]?sp, descriptor:b32, [scale_a], [scale_b], use_d:pred"},
      {"tcgen05.mma{.sp}.$cta_group.$scaled_kind.block_scale{.$scale_vec|block16|block32}{.$collector_a}",
       "[d], [a], b:b64, [metadata]?sp, descriptor:b32, [scale_a], [scale_b], use_d:pred"},
      {"tcgen05.mma.ws{.sp}.cta_group::1.$plain_kind{.$collector_b}",
       "[d], a:b64, b:b64, [metadata]?sp, descriptor:b32, use_d:pred, zero_columns:b64?"},
      {"tcgen05.mma.ws{.sp}.cta_group::1.$plain_kind{.$collector_b}",
       "[d], [a], b:b64, [metadata]?sp, descriptor:b32, use_d:pred, zero_columns:b64?"},
  };
  return kForms;
}

}  // namespace ptxemu::ptx
