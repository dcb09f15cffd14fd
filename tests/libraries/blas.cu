// nvcc: -lcublas
// cuBLAS's levels 1 to 3, in each of the four types.
#include <cublas_v2.h>

#include "probe.h"

namespace {

cublasHandle_t h;
constexpr int kM = 7, kN = 5, kK = 6, kLd = 9, kStride = 96;

struct Arguments {
  Arguments(cudaDataType type, bool odd) : type(type) {
    tolerance = tolerance_of(type);
    tries_odd = odd;
  }

  cudaDataType type;
  Array a = filled(type, 300, 1), b = filled(type, 300, 2), c = filled(type, 300, 3);
  Array x = filled(type, 300, 4), y = filled(type, 300, 5);
  Pointers as{a, 3, kStride}, bs{b, 3, kStride}, cs{c, 3, kStride}, xs{x, 3, kStride}, ys{y, 3, kStride};
  Array alpha = on_host(type, {{1.5, -0.25}}), beta = on_host(type, {{-0.5, 0.75}}),
        zero = on_host(type, {0});
  Array real = on_host(real_of(type), {0.6}), result = on_host(type, {3}), norm = on_host(real_of(type), {3});
  Array index = on_host(CUDA_R_32I, {77}), index64 = on_host(CUDA_R_64I, {77});
  Array pivots{CUDA_R_32I, {3, 2, 5, 4, 5, 1, 4, 3, 5, 5, 2, 2, 3, 4, 5}}, infos{CUDA_R_32I, {77, 77, 77}};
  Knob op = choice({0, 1, 2}), uplo{{0, 1}, {2, 9}}, diag = choice({0, 1}), side = choice({0, 1});
  Knob m = size(kM), n = size(kN), k = size(kK), band = size(2), batch = size(3), incx = step(2),
       incy = step(3);
  Knob ldm = leading(kLd, kM), ldn = leading(kLd, kN), ldk = leading(kLd, kK), ldband = leading(kLd, 3);
};

// clang-format off
#define IN_EVERY_TYPE(T, t) \
  ASK(cublasI##t##amax, h, size(90), x, incx, index); \
  ASK(cublasI##t##amin, h, size(90), x, incx, index); \
  ASK(cublasI##t##amax_64, h, size(90), x, incx, index64); \
  ASK(cublas##T##scal, h, n, alpha, x, incx); \
  ASK(cublas##T##axpy, h, n, alpha, x, incx, y, incy); \
  ASK(cublas##T##copy, h, n, x, incx, y, incy); \
  ASK(cublas##T##swap, h, n, x, incx, y, incy); \
  ASK(cublas##T##rot, h, n, x, incx, y, incy, real, alpha); \
  ASK(cublas##T##rotg, h, alpha, beta, real, result); \
  ASK(cublas##T##gemv, h, Knob{op.valid}, m, n, alpha, a, ldm, x, incx, beta, y, incy); \
  ASK(cublas##T##gbmv, h, op, m, n, band, size(1), alpha, a, leading(kLd, 4), x, incx, beta, y, incy); \
  ASK(cublas##T##trmv, h, uplo, op, diag, n, a, ldn, x, incx); \
  ASK(cublas##T##trsv, h, uplo, op, diag, n, a, ldn, x, incx); \
  ASK(cublas##T##tbmv, h, uplo, op, diag, n, band, a, ldband, x, incx); \
  ASK(cublas##T##tbsv, h, uplo, op, diag, n, band, a, ldband, x, incx); \
  ASK(cublas##T##tpmv, h, uplo, op, diag, n, a, x, incx); \
  ASK(cublas##T##tpsv, h, uplo, op, diag, n, a, x, incx); \
  ASK(cublas##T##symv, h, uplo, n, alpha, a, ldn, x, incx, beta, y, incy); \
  ASK(cublas##T##syr, h, uplo, n, alpha, x, incx, a, ldn); \
  ASK(cublas##T##syr2, h, uplo, n, alpha, x, incx, y, incy, a, ldn); \
  ASK(cublas##T##gemvBatched, h, Knob{op.valid}, m, n, alpha, as, ldm, xs, incx, beta, ys, incy, batch); \
  ASK(cublas##T##gemvStridedBatched, h, Knob{op.valid}, m, n, alpha, a, ldm, kStride, x, incx, 0, beta, y, incy, kStride, batch); \
  ASK(cublas##T##gemm, h, op, op, m, n, k, alpha, a, ldm, b, ldk, beta, c, ldm); \
  ASK(cublas##T##gemm_64, h, op, op, m, n, k, zero, a, ldm, b, ldk, beta, c, ldm); \
  ASK(cublas##T##gemmBatched, h, op, op, m, n, k, alpha, as, ldm, bs, ldk, zero, cs, ldm, batch); \
  ASK(cublas##T##gemmStridedBatched, h, op, op, m, n, k, alpha, a, ldm, 0, b, ldk, kStride, beta, c, ldm, kStride, batch); \
  ASK(cublas##T##syrk, h, uplo, op, n, k, alpha, a, ldn, beta, c, ldn); \
  ASK(cublas##T##syr2k, h, uplo, op, n, k, alpha, a, ldn, b, ldn, beta, c, ldn); \
  ASK(cublas##T##syrkx, h, uplo, op, n, k, alpha, a, ldn, b, ldn, beta, c, ldn); \
  ASK(cublas##T##symm, h, side, uplo, m, n, alpha, a, ldm, b, ldm, beta, c, ldm); \
  ASK(cublas##T##trsm, h, side, uplo, op, diag, m, n, alpha, a, ldm, b, ldm); \
  ASK(cublas##T##trsmBatched, h, side, uplo, op, diag, m, n, alpha, as, ldm, bs, ldm, batch); \
  ASK(cublas##T##trmm, h, side, uplo, op, diag, m, n, alpha, a, ldm, b, ldm, c, ldm); \
  ask("in-place-" #T "trmm", cublas##T##trmm, h, side, uplo, op, diag, m, n, alpha, a, ldm, b, kLd, b, kLd); \
  ASK(cublas##T##geam, h, op, op, m, n, alpha, a, ldm, beta, b, ldm, c, ldm); \
  ask("in-place-" #T "geam", cublas##T##geam, h, op, op, m, n, alpha, c, ldm, beta, b, ldm, c, kLd); \
  ask("transposing-" #T "geam", cublas##T##geam, h, op, op, m, n, alpha, a, ldm, zero, nullptr, ldm, c, ldm); \
  ASK(cublas##T##dgmm, h, side, m, n, a, ldm, x, incx, c, ldm); \
  ASK(cublas##T##tpttr, h, uplo, n, a, c, ldn); \
  ASK(cublas##T##trttp, h, uplo, n, a, ldn, c); \
  ASK(cublas##T##getrfBatched, h, n, as, ldn, pivots, infos, batch); \
  ask("unpivoted-" #T "getrfBatched", cublas##T##getrfBatched, h, size(3), as, kLd, nullptr, infos, batch); \
  ASK(cublas##T##getrsBatched, h, op, n, size(3), as, ldn, pivots, bs, ldn, index, batch); \
  ASK(cublas##T##getriBatched, h, Knob{{kN}, {-1, 0}}, as, ldn, pivots, cs, ldn, infos, batch); \
  ASK(cublas##T##matinvBatched, h, Knob{{kN}, {-1, 0, 33}}, as, ldn, cs, ldn, infos, batch); \
  ASK(cublas##T##geqrfBatched, h, m, n, as, ldm, xs, index, batch); \
  ASK(cublas##T##gelsBatched, h, Knob{{0}, {1, 9}}, Knob{{kM}, {-1, 0, 4}}, n, size(3), Pointers(a.ignored(), 3, kStride), ldm, cs, ldm, index, infos, batch);

#define IN_REAL_TYPE(T) \
  ASK(cublas##T##nrm2, h, n, x, incx, norm); \
  ASK(cublas##T##asum, h, n, x, incx, norm); \
  ASK(cublas##T##dot, h, n, x, incx, y, incy, result); \
  ASK(cublas##T##rotm, h, n, x, incx, y, incy, on_host(type, {-1, 0.5, 2, -3, 0.25})); \
  ASK(cublas##T##rotmg, h, real, result, alpha, beta, on_host(type, {7, 7, 7, 7, 7})); \
  ASK(cublas##T##sbmv, h, uplo, n, band, alpha, a, ldband, x, incx, beta, y, incy); \
  ASK(cublas##T##spmv, h, uplo, n, alpha, a, x, incx, beta, y, incy); \
  ASK(cublas##T##ger, h, m, n, alpha, x, incx, y, incy, a, ldm); \
  ASK(cublas##T##spr, h, uplo, n, alpha, x, incx, a); \
  ASK(cublas##T##spr2, h, uplo, n, alpha, x, incx, y, incy, a);

#define IN_COMPLEX_TYPE(T, t, R, r) \
  ASK(cublas##R##t##nrm2, h, n, x, incx, norm); \
  ASK(cublas##R##t##asum, h, n, x, incx, norm); \
  ASK(cublas##T##dotu, h, n, x, incx, y, incy, result); \
  ASK(cublas##T##dotc, h, n, x, incx, y, incy, result); \
  ASK(cublas##T##r##scal, h, n, real, x, incx); \
  ASK(cublas##T##r##rot, h, n, x, incx, y, incy, real, norm); \
  ASK(cublas##T##hemv, h, uplo, n, alpha, a, ldn, x, incx, beta, y, incy); \
  ASK(cublas##T##hbmv, h, uplo, n, band, alpha, a, ldband, x, incx, beta, y, incy); \
  ASK(cublas##T##hpmv, h, uplo, n, alpha, a, x, incx, beta, y, incy); \
  ASK(cublas##T##geru, h, m, n, alpha, x, incx, y, incy, a, ldm); \
  ASK(cublas##T##gerc, h, m, n, alpha, x, incx, y, incy, a, ldm); \
  ASK(cublas##T##her, h, uplo, n, real, x, incx, a, ldn); \
  ASK(cublas##T##hpr, h, uplo, n, real, x, incx, a); \
  ASK(cublas##T##her2, h, uplo, n, alpha, x, incx, y, incy, a, ldn); \
  ASK(cublas##T##hpr2, h, uplo, n, alpha, x, incx, y, incy, a); \
  ASK(cublas##T##gemm3m, h, op, op, m, n, k, alpha, a, ldm, b, ldk, beta, c, ldm); \
  ASK(cublas##T##herk, h, uplo, op, n, k, real, a, ldn, norm, c, ldn); \
  ASK(cublas##T##her2k, h, uplo, op, n, k, alpha, a, ldn, b, ldn, real, c, ldn); \
  ASK(cublas##T##herkx, h, uplo, op, n, k, alpha, a, ldn, b, ldn, real, c, ldn); \
  ASK(cublas##T##hemm, h, side, uplo, m, n, alpha, a, ldm, b, ldm, beta, c, ldm);

struct Questions : Arguments {
  using Arguments::Arguments;

  void of_floats() { IN_EVERY_TYPE(S, s) IN_REAL_TYPE(S) }
  void of_doubles() { IN_EVERY_TYPE(D, d) IN_REAL_TYPE(D) }
  void of_complex_floats() { IN_EVERY_TYPE(C, c) IN_COMPLEX_TYPE(C, c, S, s) }
  void of_complex_doubles() { IN_EVERY_TYPE(Z, z) IN_COMPLEX_TYPE(Z, z, D, d) }
};
// clang-format on

}  // namespace

int main() {
  OK(cublasCreate(&h));
  Questions(CUDA_R_32F, true).of_floats();
  Questions(CUDA_R_64F, false).of_doubles();
  Questions(CUDA_C_32F, false).of_complex_floats();
  Questions(CUDA_C_64F, true).of_complex_doubles();
  OK(cublasDestroy(h));
}
