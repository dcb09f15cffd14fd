// cuBLAS's routines on symmetric and triangular matrices, and those that go element by element.
#include "runtime/libraries/blas/handle.h"
#include "runtime/libraries/openblas.h"

namespace ptxemu::libraries {
namespace {

enum class Symmetry : uint8_t { Plain, Hermitian };

void symm(BlasCall& call, ElementType type, const Routine<true>& routine, int side, int uplo, int64_t m,
          int64_t n, const void* alpha, const void* a, int64_t lda, const void* b, int64_t ldb,
          const void* beta, void* c, int64_t ldc) {
  const char hand = call.letter(NAMED(side), "LR");
  const char half = call.letter(NAMED(uplo), "LU");
  const int64_t order = hand == 'L' ? m : n;
  for (const Named size : {NAMED(m), NAMED(n)}) call.size(size);
  call.leading(NAMED(lda), order);
  for (const Named ld : {NAMED(ldb), NAMED(ldc)}) call.leading(ld, m);
  if (m == 0 || n == 0) return;
  call.run([=, &routine, of_product = call.scalar("alpha", type, alpha),
            of_c = call.scalar("beta", type, beta)](Step& step) {
    const Complex times = step.value(of_product);
    const Complex kept = step.value(of_c);
    const Views as = step.input_unless_zero(
        matrix("A", type, a, "rc", order, order, NAMED(lda)).within(triangle(half)), times);
    const Views bs =
        step.input_unless_zero(matrix("B", type, b, hand == 'L' ? "kj" : "ik", m, n, NAMED(ldb)), times);
    const Views cs = step.update_unless_zero(matrix("C", type, c, "ij", m, n, NAMED(ldc)), of_c, kept);
    step.compute([&](int64_t) {
      routine(type, hand, half, m, n, Typed(type, times), as.pointer(), lda, bs.pointer(), ldb,
              Typed(type, kept), cs.pointer(), ldc);
    });
  });
}

// One triangle of C = alpha * A * B' + beta * C. For a rank-k update B is A, and one of rank 2k adds the
// mirror image.
enum class Update : uint8_t { RankK, Rank2K, OneProduct };

void update_triangle(BlasCall& call, ElementType type, Symmetry symmetry, Update update, int uplo, int trans,
                     int64_t n, int64_t k, const void* alpha, const void* a, int64_t lda, const void* b,
                     int64_t ldb, const void* beta, void* c, int64_t ldc) {
  const bool is_hermitian = symmetry == Symmetry::Hermitian;
  const char half = call.letter(NAMED(uplo), "LU");
  const char op = call.letter(NAMED(trans), "NTC") == 'N' ? 'N' : is_hermitian ? 'C' : 'T';
  for (const Named size : {NAMED(n), NAMED(k)}) call.size(size);
  for (const Named ld : {NAMED(lda), NAMED(ldb)}) call.leading(ld, op == 'N' ? n : k);
  call.leading(NAMED(ldc), n);
  if (n == 0) return;
  const Scalar of_product =
      call.scalar("alpha", is_hermitian && update == Update::RankK ? type.real() : type, alpha);
  const Scalar of_c = call.scalar("beta", is_hermitian ? type.real() : type, beta);
  call.run([=](Step& step) {
    const Complex times = step.value(of_product);
    const Complex kept = step.value(of_c);
    const Views as = step.input_unless_zero(matrix_for(op, "A", type, a, "rk", n, k, NAMED(lda)), times);
    const Views bs =
        update == Update::RankK
            ? as
            : step.input_unless_zero(matrix_for(op, "B", type, b, "rk", n, k, NAMED(ldb)), times);
    const Views cs = step.update_unless_zero(
        matrix("C", type, c, "ij", n, n, NAMED(ldc)).within(triangle(half)), of_c, kept);
    step.compute([&](int64_t) {
      const Typed typed_alpha(of_product.type, times);
      const Typed typed_beta(of_c.type, kept);
      if (update == Update::RankK) {
        (is_hermitian ? blas::herk : blas::syrk)(type, half, op, n, k, typed_alpha, as.pointer(), lda,
                                                 typed_beta, cs.pointer(), ldc);
      } else if (update == Update::Rank2K) {
        (is_hermitian ? blas::her2k : blas::syr2k)(type, half, op, n, k, typed_alpha, as.pointer(), lda,
                                                   bs.pointer(), ldb, typed_beta, cs.pointer(), ldc);
      } else {
        const Packed whole(cs[0], type, Packed::kOwnCopy);
        multiply(step, {type}, times, as[0].after(op), bs[0].after(op).after(is_hermitian ? 'C' : 'T'), kept,
                 whole.view());
        for (int64_t i = 0; i < n && is_hermitian; ++i) whole.view().set(whole.view().get(i, i).real(), i, i);
        whole.store();
      }
    });
  });
}

void rank_k(BlasCall& call, ElementType type, Symmetry symmetry, int uplo, int trans, int64_t n, int64_t k,
            const void* alpha, const void* a, int64_t lda, const void* beta, void* c, int64_t ldc) {
  update_triangle(call, type, symmetry, Update::RankK, uplo, trans, n, k, alpha, a, lda, a, lda, beta, c,
                  ldc);
}

void rank_k_ex(BlasCall& call, Symmetry symmetry, int uplo, int trans, int64_t n, int64_t k,
               const void* alpha, const void* a, cudaDataType a_type, int64_t lda, const void* beta, void* c,
               cudaDataType c_type, int64_t ldc) {
  call.support(a_type == CUDA_C_32F && c_type == CUDA_C_32F, "these types");
  rank_k(call, kC, symmetry, uplo, trans, n, k, alpha, a, lda, beta, c, ldc);
}

// C = alpha * op(A) * B, or a solve, with A on either side. C may be B.
void apply_triangle(BlasCall& call, ElementType type, const Routine<true>& routine, int side, int uplo,
                    int trans, int diag, int64_t m, int64_t n, const void* alpha, Batched a, int64_t lda,
                    Batched b, int64_t ldb, Batched c, int64_t ldc, int64_t batch = 1) {
  const char hand = call.letter(NAMED(side), "LR");
  const char half = call.letter(NAMED(uplo), "LU");
  const char op = call.letter(NAMED(trans), "NTC");
  const char unit = call.letter(NAMED(diag), "NU");
  const int64_t order = hand == 'L' ? m : n;
  for (const Named size : {NAMED(m), NAMED(n), Named{"batchCount", batch}}) call.size(size);
  call.leading(NAMED(lda), order);
  for (const Named ld : {NAMED(ldb), NAMED(ldc)}) call.leading(ld, m);
  if (m == 0 || n == 0) return;
  const bool is_in_place = c.pointer == b.pointer && ldc == ldb;
  call.run({batch, a.is_table}, [=, &routine, factor = call.scalar("alpha", type, alpha)](Step& step) {
    const Complex times = step.value(factor);
    const Views as = step.input_unless_zero(
        matrix("A", type, a, "rc", order, order, NAMED(lda)).within(triangle(half, unit == 'N')), times);
    const Views bs =
        step.input_unless_zero(matrix("B", type, b, hand == 'L' ? "kj" : "ik", m, n, NAMED(ldb)), times);
    const Views cs = step.output(is_in_place ? matrix("B", type, b, "ij", m, n, NAMED(ldb))
                                             : matrix("C", type, c, "ij", m, n, NAMED(ldc)));
    step.compute([&](int64_t) {
      if (times == 0.) return assign(cs[0], Packed(type, m, n).view());
      if (!is_in_place) assign(cs[0], bs[0]);
      routine(type, hand, half, op, unit, m, n, Typed(type, times), as.pointer(), lda, cs.pointer(), ldc);
    });
  });
}

void trmm(BlasCall& call, ElementType type, int side, int uplo, int trans, int diag, int64_t m, int64_t n,
          const void* alpha, const void* a, int64_t lda, const void* b, int64_t ldb, void* c, int64_t ldc) {
  apply_triangle(call, type, blas::trmm, side, uplo, trans, diag, m, n, alpha, a, lda, b, ldb, c, ldc);
}

void trsm(BlasCall& call, ElementType type, int side, int uplo, int trans, int diag, int64_t m, int64_t n,
          const void* alpha, const void* a, int64_t lda, const void* b, int64_t ldb,
          std::optional<int64_t> batch = {}) {
  const auto place = [&](const void* pointer) { return batch ? Batched::by_table(pointer) : pointer; };
  apply_triangle(call, type, blas::trsm, side, uplo, trans, diag, m, n, alpha, place(a), lda, place(b), ldb,
                 place(b), ldb, batch.value_or(1));
}

void geam(BlasCall& call, ElementType type, int transa, int transb, int64_t m, int64_t n, const void* alpha,
          const void* a, int64_t lda, const void* beta, const void* b, int64_t ldb, void* c, int64_t ldc) {
  const char of_a = call.letter(NAMED(transa), "NTC");
  const char of_b = call.letter(NAMED(transb), "NTC");
  for (const Named size : {NAMED(m), NAMED(n)}) call.size(size);
  call.leading(NAMED(lda), of_a == 'N' ? m : n);
  call.leading(NAMED(ldb), of_b == 'N' ? m : n);
  call.leading(NAMED(ldc), m);
  call.require((c != a || (of_a == 'N' && lda == ldc)) && (c != b || (of_b == 'N' && ldb == ldc)),
               "in place, a matrix can be neither transposed nor laid out anew");
  if (m == 0 || n == 0) return;
  call.run([=, for_a = call.scalar("alpha", type, alpha),
            for_b = call.scalar("beta", type, beta)](Step& step) {
    const Complex times_a = step.value(for_a);
    const Complex times_b = step.value(for_b);
    const Views as = step.input_unless_zero(matrix_for(of_a, "A", type, a, "ij", m, n, NAMED(lda)), times_a);
    const Views bs = step.input_unless_zero(matrix_for(of_b, "B", type, b, "ij", m, n, NAMED(ldb)), times_b);
    const Views cs = step.output(matrix("C", type, c, "ij", m, n, NAMED(ldc)));
    step.compute([&](int64_t) { add(type, times_a, as[0].after(of_a), times_b, bs[0].after(of_b), cs[0]); });
  });
}

void dgmm(BlasCall& call, ElementType type, int mode, int64_t m, int64_t n, const void* a, int64_t lda,
          const void* x, int64_t incx, void* c, int64_t ldc) {
  const bool scales_rows = call.letter(NAMED(mode), "LR") == 'L';
  for (const Named size : {NAMED(m), NAMED(n)}) call.size(size);
  for (const Named ld : {NAMED(lda), NAMED(ldc)}) call.leading(ld, m);
  if (m == 0 || n == 0) return;
  call.run([=](Step& step) {
    const Views as = step.input(matrix("A", type, a, "ij", m, n, NAMED(lda)));
    const Views xs =
        step.input(vector("x", type, x, scales_rows ? 'i' : 'j', scales_rows ? m : n, NAMED(incx)));
    const Views cs = step.output(matrix("C", type, c, "ij", m, n, NAMED(ldc)));
    step.compute([&](int64_t) {
      const Packed diagonal(xs[0], type);
      const Packed result(cs[0], type);
      assign(result.view(), as[0]);
      scale_lines(result, diagonal, scales_rows);
    });
  });
}

}  // namespace

ALL(symm_v2, 13, symm, blas::symm)
COMPLEX(hemm_v2, 13, symm, blas::hemm)
ALL(syrk_v2, 11, rank_k, Symmetry::Plain)
COMPLEX(herk_v2, 11, rank_k, Symmetry::Hermitian)
BLAS_64(cublasCsyrkEx, 13, rank_k_ex, Symmetry::Plain)
BLAS_64(cublasCsyrk3mEx, 13, rank_k_ex, Symmetry::Plain)
BLAS_64(cublasCherkEx, 13, rank_k_ex, Symmetry::Hermitian)
BLAS_64(cublasCherk3mEx, 13, rank_k_ex, Symmetry::Hermitian)
ALL(syr2k_v2, 13, update_triangle, Symmetry::Plain, Update::Rank2K)
COMPLEX(her2k_v2, 13, update_triangle, Symmetry::Hermitian, Update::Rank2K)
ALL(syrkx, 13, update_triangle, Symmetry::Plain, Update::OneProduct)
COMPLEX(herkx, 13, update_triangle, Symmetry::Hermitian, Update::OneProduct)
ALL(trmm_v2, 14, trmm)
ALL(trsm_v2, 12, trsm)
ALL(trsmBatched, 13, trsm)
ALL(geam, 13, geam)
ALL(dgmm, 10, dgmm)

}  // namespace ptxemu::libraries
