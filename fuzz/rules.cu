// A kernel for each rule in docs/fusion.md, written in PTX so that nvcc's front end leaves it alone.
//
// A rule reads a to f, the parameter k, the predicates p and q, and a number of trips n, which differs from
// lane to lane. It may use t to w, j and r, and its results are x, y, z and f.
#include <functional>

#include "harness.h"

std::vector<std::function<void(Harness&)>> rules;

// clang-format off
#define MOVE(bits, to, from) "mov.b" bits " " to ", " from ";"

#define RULE(T, Bits, bits, kind, name, code)                                                               \
  extern "C" __global__ void name(const T* in, T* out, T k, T, int) {                                       \
    const int i = blockIdx.x * blockDim.x + threadIdx.x;                                                    \
    const auto from = reinterpret_cast<const Bits(*)[kThreads]>(in);                                        \
    const auto to = reinterpret_cast<Bits(*)[kThreads]>(out);                                               \
    asm volatile(                                                                                           \
        "{ .reg .b" bits " a, b, c, d, e, f, k, t, u, v, w, x, y, z; .reg .b32 j, n; .reg .pred p, q, r;"   \
        "and.b32 j, %11, 1; setp.ne.b32 p, j, 0; and.b32 j, %11, 2; setp.ne.b32 q, j, 0;"                   \
        "and.b32 n, %11, 15; add.s32 n, n, 1;"                                                              \
        MOVE(bits, "a", "%4") MOVE(bits, "b", "%5") MOVE(bits, "c", "%6") MOVE(bits, "d", "%7")             \
        MOVE(bits, "e", "%8") MOVE(bits, "f", "%9") MOVE(bits, "k", "%10")                                  \
        MOVE(bits, "x", "0") MOVE(bits, "y", "0") MOVE(bits, "z", "0")                                      \
        code                                                                                                \
        MOVE(bits, "%0", "x") MOVE(bits, "%1", "y") MOVE(bits, "%2", "z") MOVE(bits, "%3", "f") "}"         \
        : "=" kind(to[0][i]), "=" kind(to[1][i]), "=" kind(to[2][i]), "=" kind(to[3][i])                    \
        : kind(from[0][i]), kind(from[1][i]), kind(from[2][i]), kind(from[3][i]), kind(from[4][i]),         \
          kind(from[5][i]), kind(reinterpret_cast<Bits&>(k)), "r"(i));                                      \
  }                                                                                                         \
  const bool listed_##name = (rules.push_back([](Harness& harness) { harness.run(#name, name); }), true);

#define F32(name, code) RULE(float, float, "32", "f", name, code)
#define F64(name, code) RULE(double, double, "64", "d", name, code)
#define F16(name, code) RULE(__half, uint16_t, "16", "h", name, code)
#define BF16(name, code) RULE(__nv_bfloat16, uint16_t, "16", "h", name, code)
#define F16X2(name, code) RULE(__half2, uint32_t, "32", "r", name, code)
#define BF16X2(name, code) RULE(__nv_bfloat162, uint32_t, "32", "r", name, code)

#define BRANCH "@p bra skip; add.rn.f32 f, f, f; skip:"
#define LOOP(body) "mov.b32 j, 0; again: " body "add.s32 j, j, 1; setp.lt.s32 r, j, n; @r bra again;"
#define ONE "0f3F800000"
#define TWO "0f40000000"
#define THREE "0f40400000"
#define EIGHTH "0f3E000000"

F32(sums, "mul.f32 t, a, b; add.f32 x, t, c; sub.f32 y, t, d; sub.f32 z, e, t;")
F64(sums_f64, "mul.f64 t, a, b; add.f64 x, t, c; sub.f64 y, t, d; sub.f64 z, e, t;")
F16(sums_f16, "mul.f16 t, a, b; neg.f16 u, t; add.f16 x, u, c; sub.f16 y, d, t;")
BF16(sums_bf16, "mul.bf16 t, a, b; neg.bf16 u, t; add.bf16 x, u, c; sub.bf16 y, d, t;")
F16X2(sums_f16x2, "mul.f16x2 t, a, b; neg.f16x2 u, t; add.f16x2 x, u, c; sub.f16x2 y, d, t;")
BF16X2(sums_bf16x2, "mul.bf16x2 t, a, b; sub.bf16x2 x, c, t; mul.bf16x2 u, d, e; neg.bf16x2 v, u; add.bf16x2 y, v, c;")
F32(rounding_is_kept, "mul.rn.f32 t, a, b; add.f32 x, t, c; mul.f32 u, d, e; add.rn.f32 y, u, c;")
F32(ftz_must_agree, "mul.ftz.f32 t, a, b; add.f32 x, t, c; mul.f32 u, d, e; add.ftz.f32 y, u, c;")
F32(saturation, "mul.sat.f32 t, a, b; add.f32 x, t, c; mul.f32 u, d, e; add.sat.f32 y, u, c;")
F32(other_use, "mul.f32 y, a, b; add.f32 x, y, c;")
F32(dead_use, "mul.f32 t, a, b; abs.f32 u, t; add.f32 x, t, c;")
F32(both_operands, "mul.f32 t, a, b; add.f32 x, t, t; add.f32 y, t, c;")
F32(copies, "mul.f32 t, a, b; mov.b32 u, t; neg.f32 v, u; mul.f32 w, v, " ONE "; add.f32 x, w, c;")
F32(overwritten_factor, "mul.f32 t, a, b; add.f32 a, a, d; sub.f32 x, t, a;")
F32(guarded_sum, "mul.f32 t, a, b; @p sub.f32 x, t, c; @q sub.f32 y, t, d;")
F32(guarded_product, "mov.b32 t, d; @p mul.f32 t, a, b; add.f32 x, t, c;")

F32(first_operand_wins, "mul.f32 t, a, b; mul.f32 u, c, d; sub.f32 x, u, t;")
F32(lone_product_wins, "mul.f32 t, a, b; mul.f32 u, c, d; add.f32 y, t, e; add.f32 x, t, u;")
F32(fewer_uses_win, "mul.f32 t, a, b; mul.f32 u, c, d; add.f32 x, t, e; add.f32 y, t, u; add.f32 z, t, f;"
                    "add.f32 f, u, e;")

F32(branch_blocks, "mul.f32 t, a, b;" BRANCH "sub.f32 x, t, c;")
F32(jump_does_not, "mul.f32 t, a, b; bra over; back: sub.f32 x, t, c; bra end; over: bra back; end:")
F32(division_blocks, "mul.f32 t, a, b; div.rn.f32 y, d, e; sub.f32 x, t, c;")
F32(signed_division_blocks, "mul.f32 t, a, b; div.s32 y, d, n; sub.f32 x, t, c;")
F32(unsigned_division_does_not, "mul.f32 t, a, b; div.u32 y, d, n; sub.f32 x, t, c;")
F32(division_by_constant_blocks, "mul.f32 t, a, b; div.s32 y, d, 7; sub.f32 x, t, c;")
F32(fence_blocks, "mul.f32 t, a, b; membar.gl; sub.f32 x, t, c;")
F32(barrier_does_not, "mul.f32 t, a, b; bar.sync 0; sub.f32 x, t, c;")
F32(constant_factor_roams, "mul.f32 t, a, " THREE "; add.f32 a, a, d;" BRANCH "sub.f32 x, t, a;")
F32(parameter_factor_roams, "abs.f32 u, k; mul.f32 t, a, u;" LOOP("sub.f32 x, x, t;"))
F32(merge_blocks, "mul.f32 t, a, " THREE "; @p bra skip; add.f32 t, d, e; skip: sub.f32 x, t, c;")

F32(flush_shields, "mul.ftz.f32 t, a, b; neg.ftz.f32 y, t;" BRANCH "sub.ftz.f32 x, y, c;")
F32(flush_hides_when_subtracted, "mul.ftz.f32 t, a, b; neg.ftz.f32 u, t; sub.ftz.f32 x, c, u;")
F32(flush_of_shared_product, "mul.ftz.f32 t, a, b; neg.ftz.f32 u, t; sub.ftz.f32 x, u, c; sub.ftz.f32 y, t, d;")

F32(divisions, "div.approx.f32 t, a, b; sub.f32 x, t, c; div.full.f32 u, d, e; sub.f32 y, c, u;"
               "rcp.approx.f32 v, f; add.f32 z, v, c;")
F32(divisions_ftz, "div.approx.ftz.f32 t, a, b; sub.ftz.f32 x, t, c; div.full.ftz.f32 u, d, e; sub.ftz.f32 y, c, u;"
                   "div.approx.ftz.f32 v, " ONE ", f; mul.ftz.f32 w, a, d; add.ftz.f32 z, v, w;")
F32(constant_divisors, "div.approx.f32 x, a, 0f40533333; div.full.f32 y, b, 0f7E967699;"
                       "div.approx.f32 z, c, 0f000AE398; div.approx.f32 f, d, 0f7E967699;")
F32(constant_arguments, "sin.approx.f32 x, 0f42C80000; mov.f32 t, 0f3F8CCCCD; add.f32 u, t, t; lg2.approx.f32 y, u;"
                        "tanh.approx.f32 z, t; ex2.approx.f32 v, t; rsqrt.approx.f32 f, v;")
F32(constant_product, "mul.f32 t, 0f3F8CCCCD, " THREE "; add.f32 x, t, a;")
F32(reciprocals_cancel, "rcp.approx.ftz.f32 t, a; add.f32 a, a, d; rcp.approx.ftz.f32 x, t;"
                        "div.approx.ftz.f32 y, a, t;")
F32(twice_minus_once, "mul.f32 t, a, " TWO "; sub.f32 x, a, t; mul.f32 u, b, " TWO "; sub.f32 y, u, b;"
                      "mul.f32 v, c, " TWO "; add.f32 z, v, c;")
F32(times_one, "or.b32 t, a, 0x7fc00000; mul.f32 x, t, " ONE "; mul.ftz.f32 y, t, " ONE ";")
F32(selected_signs, "or.b32 t, a, 0x7fc00000; abs.f32 u, t; neg.f32 y, u; selp.f32 x, y, u, p;")
F64(older_operand_first, "or.b64 t, a, 0x7ff8000000000000; or.b64 u, b, 0x7ff8000000000000; add.f64 x, u, t;"
                         "neg.f64 v, t; mul.f64 y, u, v; fma.rn.f64 z, u, t, c;")
F32(constant_branch, "mul.f32 t, a, b; setp.lt.f32 p, " ONE ", " TWO ";" BRANCH "sub.f32 x, t, c;")
F16(constant_halves, "mov.b16 u, 0x3555; mul.f16 t, u, u; add.f16 x, t, c;")

F32(scaling, "mul.f32 t, a, b; mul.f32 x, t, " TWO "; mul.f32 u, c, d;" BRANCH "mul.f32 y, u, " EIGHTH ";")
F32(scaling_ftz, "mul.ftz.f32 t, a, b; mul.ftz.f32 x, t, " TWO "; div.approx.ftz.f32 u, c, d;"
                 "div.approx.ftz.f32 y, u, " TWO "; mul.f32 v, e, f; mul.ftz.f32 z, v, " TWO ";")
F32(scaling_once, "mul.f32 t, a, b; mul.f32 u, t, " EIGHTH "; mul.f32 x, u, " EIGHTH "; mul.f32 v, c, d;"
                  "neg.f32 w, v; mul.f32 y, w, " EIGHTH ";")
F32(sum_before_scaling, "mul.f32 t, a, b; mul.f32 u, t, " EIGHTH "; sub.f32 x, u, c;")

F32(unrolled, LOOP("add.f32 t, x, b; mul.f32 x, t, c;"))
F64(unrolled_f64, LOOP("sub.f64 t, b, x; mul.f64 x, t, c;"))
F32(not_unrolled, LOOP(".pragma \"nounroll\"; add.f32 t, x, b; mul.f32 x, t, c;"))

int main(int argc, char** argv) {
  // clang-format on
  Harness harness(argc, argv);
  for (const auto& rule : rules) rule(harness);
}
