// cuBLAS's routines on a matrix and vectors, but for gemv, which is with the other products.
#include "runtime/libraries/blas/handle.h"
#include "runtime/libraries/openblas.h"

namespace ptxemu::libraries {
namespace {

// One triangle of a square matrix: whole, in a band of k more diagonals, or packed.
struct Square {
  enum class Form : uint8_t { Full, Banded, Packed };

  Form form;
  int uplo;
  int64_t n;
  const void* pointer;
  int64_t lda = 0;
  int64_t k = 0;

  char check(BlasCall& call) const {
    const char letter = call.letter(NAMED(uplo), "LU");
    call.size(NAMED(n));
    call.size(NAMED(k));
    if (form != Form::Packed) call.leading(NAMED(lda), form == Form::Full ? n : k + 1);
    return letter;
  }

  Operand operand(ElementType type, bool with_diagonal = true) const {
    const char letter = "LU"[uplo & 1];
    if (form == Form::Packed) {
      Operand all = array("AP", type, pointer, 'p', n * (n + 1) / 2);
      if (with_diagonal) return all;
      std::vector<uint64_t>& chosen = all.tensor.axes[0].chosen.emplace();
      for (int64_t column = 0, at = 0; column < n; ++column) {
        for (int64_t row = letter == 'L' ? column : 0; row < (letter == 'L' ? n : column + 1); ++row, ++at) {
          if (row != column) chosen.push_back(at);
        }
      }
      return all;
    }
    Band band = triangle(letter, with_diagonal);
    if (form == Form::Full) return matrix("A", type, pointer, "rc", n, n, NAMED(lda)).within(band);
    (letter == 'L' ? band.below : band.above) = k;
    return banded(type, pointer, n, n, lda, band, letter == 'L' ? 0 : k);
  }

  // Each column's elements lie together, with the main diagonal in row `main`.
  static Operand banded(ElementType type, const void* pointer, int64_t m, int64_t n, int64_t lda,
                        const Band& band, int64_t main) {
    Operand a = matrix("A", type, pointer, "rc", m, n, NAMED(lda)).within(band);
    a.tensor.axes[1].stride = lda - 1;
    a.offset = main;
    return a;
  }
};
using Form = Square::Form;

// y = alpha * A * x + beta * y. `compute` gets the scalars, and the three in BLAS's form.
void accumulate(BlasCall& call, ElementType type, const void* alpha, const Operand& a, const Operand& x,
                const void* beta, const Operand& y, auto compute) {
  if (!call.ok() || x.tensor.ranks() == 0 || y.tensor.ranks() == 0) return;
  call.run([=, of_product = call.scalar("alpha", type, alpha),
            of_y = call.scalar("beta", type, beta)](Step& step) {
    const Complex times = step.value(of_product);
    const Complex kept = step.value(of_y);
    const Views as = step.input_unless_zero(a, times);
    const Views xs = step.input_unless_zero(x, times);
    const Views ys = step.update_unless_zero(y, of_y, kept);
    step.compute([&](int64_t) {
      const Packed result(ys[0], type, kept != 0. ? Packed::kLoaded : Packed::kAnyValues);
      if (kept == 0.) assign(result.view(), Packed(type, ys[0].rows).view());
      compute(Typed(type, times), as.pointer(),
              Packed(xs[0], type, times != 0. ? Packed::kLoaded : Packed::kAnyValues), Typed(type, kept),
              result);
      result.store();
    });
  });
}

void gbmv(BlasCall& call, ElementType type, int trans, int64_t m, int64_t n, int64_t kl, int64_t ku,
          const void* alpha, const void* a, int64_t lda, const void* x, int64_t incx, const void* beta,
          void* y, int64_t incy) {
  const char op = call.letter(NAMED(trans), "NTC");
  for (const Named size : {NAMED(m), NAMED(n), NAMED(kl), NAMED(ku)}) call.size(size);
  call.leading(NAMED(lda), kl + ku + 1);
  call.step(NAMED(incx));
  call.step(NAMED(incy));
  if (!call.ok()) return;
  // Columns past the band meet no element of x.
  const int64_t used = op == 'N' ? std::min(n, m + ku) : std::min(m, n + kl);
  Operand in = vector("x", type, x, 'k', op == 'N' ? n : m, NAMED(incx));
  in.tensor.axes[0].count = used;
  accumulate(call, type, alpha,
             Square::banded(type, a, m, n, lda, {kl, ku}, ku).labelled(op == 'N' ? "ik" : "ki"), in, beta,
             vector("y", type, y, 'i', op == 'N' ? m : n, NAMED(incy)),
             [=](const Typed& times, void* as, const Packed& xs, const Typed& kept, const Packed& ys) {
               blas::gbmv(type, op, op == 'N' ? m : used, op == 'N' ? used : n, kl, ku, times, as, lda, xs, 1,
                          kept, ys, 1);
             });
}

void symmetric_product(BlasCall& call, ElementType type, const Routine<true>& routine, const Square& a,
                       const void* alpha, const void* x, int64_t incx, const void* beta, void* y,
                       int64_t incy) {
  const char uplo = a.check(call);
  call.step(NAMED(incx));
  call.step(NAMED(incy));
  accumulate(
      call, type, alpha, a.operand(type), vector("x", type, x, 'k', a.n, NAMED(incx)), beta,
      vector("y", type, y, 'i', a.n, NAMED(incy)),
      [=, &routine](const Typed& times, void* as, const Packed& xs, const Typed& kept, const Packed& ys) {
        if (a.form == Form::Full) routine(type, uplo, a.n, times, as, a.lda, xs, 1, kept, ys, 1);
        if (a.form == Form::Banded) routine(type, uplo, a.n, a.k, times, as, a.lda, xs, 1, kept, ys, 1);
        if (a.form == Form::Packed) routine(type, uplo, a.n, times, as, xs, 1, kept, ys, 1);
      });
}

// A product or a solve, in place.
void triangular(BlasCall& call, ElementType type, const Routine<true>& routine, const Square& a, int trans,
                int diag, void* x, int64_t incx) {
  const char uplo = a.check(call);
  const char op = call.letter(NAMED(trans), "NTC");
  const char unit = call.letter(NAMED(diag), "NU");
  if (!call.step(NAMED(incx)) || a.n == 0) return;
  call.run([=, &routine, factor = a.operand(type, unit == 'N'),
            data = vector("x", type, x, 'i', a.n, NAMED(incx))](Step& step) {
    const Views as = step.input(factor);
    step.input(data.labelled("k"));
    const Views xs = step.output(data);
    step.compute([&](int64_t) {
      const Packed values(xs[0], type);
      if (a.form == Form::Full) routine(type, uplo, op, unit, a.n, as.pointer(), a.lda, values, 1);
      if (a.form == Form::Banded) routine(type, uplo, op, unit, a.n, a.k, as.pointer(), a.lda, values, 1);
      if (a.form == Form::Packed) routine(type, uplo, op, unit, a.n, as.pointer(), values, 1);
      values.store();
    });
  });
}

// A += alpha * x * y', and its kin. `y` may be x again.
void update_by_rank(BlasCall& call, const Scalar& alpha, const Operand& x, const Operand& y, const Operand& a,
                    auto compute) {
  if (a.tensor.ranks() == 0) return;
  call.run([=](Step& step) {
    const Complex times = step.value(alpha);
    if (times == 0.) return;
    const Views xs = step.input(x);
    const Views ys = y.tensor.name != x.tensor.name ? step.input(y) : xs;
    const Views as = step.update(a);
    step.compute([&](int64_t) {
      compute(Typed(alpha.type, times), Packed(xs[0], a.type()), Packed(ys[0], a.type()), as.pointer());
    });
  });
}

void ger(BlasCall& call, ElementType type, const Routine<true>& routine, int64_t m, int64_t n,
         const void* alpha, const void* x, int64_t incx, const void* y, int64_t incy, void* a, int64_t lda) {
  for (const Named size : {NAMED(m), NAMED(n)}) call.size(size);
  for (const Named increment : {NAMED(incx), NAMED(incy)}) call.step(increment);
  call.leading(NAMED(lda), m);
  update_by_rank(call, call.scalar("alpha", type, alpha), vector("x", type, x, 'i', m, NAMED(incx)),
                 vector("y", type, y, 'j', n, NAMED(incy)), matrix("A", type, a, "ij", m, n, NAMED(lda)),
                 [=, &routine](const Typed& times, const Packed& xs, const Packed& ys, void* as) {
                   routine(type, m, n, times, xs, 1, ys, 1, as, lda);
                 });
}

void rank_one(BlasCall& call, ElementType type, const Routine<true>& routine, const Square& a,
              const void* alpha, const void* x, int64_t incx) {
  const char uplo = a.check(call);
  call.step(NAMED(incx));
  const Operand in = vector("x", type, x, 'k', a.n, NAMED(incx));
  update_by_rank(call, call.scalar("alpha", &routine == &blas::syr ? type : type.real(), alpha), in, in,
                 a.operand(type),
                 [=, &routine](const Typed& times, const Packed& xs, const Packed&, void* as) {
                   routine(type, uplo, a.n, times, xs, 1, as, a.lda);
                 });
}

// BLAS has no complex syr2, but that is a syr2k of one column.
void rank_two(BlasCall& call, ElementType type, const Routine<true>& routine, const Square& a,
              const void* alpha, const void* x, int64_t incx, const void* y, int64_t incy) {
  const char uplo = a.check(call);
  for (const Named increment : {NAMED(incx), NAMED(incy)}) call.step(increment);
  update_by_rank(call, call.scalar("alpha", type, alpha), vector("x", type, x, 'k', a.n, NAMED(incx)),
                 vector("y", type, y, 'k', a.n, NAMED(incy)), a.operand(type),
                 [=, &routine](const Typed& times, const Packed& xs, const Packed& ys, void* as) {
                   &routine == &blas::syr2k
                       ? routine(type, uplo, 'N', a.n, 1, times, xs, a.n, ys, a.n, Typed(type, 1), as, a.lda)
                       : routine(type, uplo, a.n, times, xs, 1, ys, 1, as, a.lda);
                 });
}

void repack(BlasCall& call, ElementType type, const Square& to, const Square& from) {
  const Square& full = to.form == Form::Full ? to : from;
  const char uplo = full.check(call);
  if (full.n == 0) return;
  call.run([=, target = to.operand(type), source = from.operand(type)](Step& step) {
    const auto views = step.copy(target, source);
    step.compute([&](int64_t) {
      to.form == Form::Full
          ? lapack::tpttr(type, uplo, full.n, views.second.pointer(), views.first.pointer(), full.lda)
          : lapack::trttp(type, uplo, full.n, views.second.pointer(), full.lda, views.first.pointer());
    });
  });
}

// ---- Each routine's order of arguments. `rest` are its vectors and their steps. ----

using Of = const Routine<true>&;
using In = const void*;

void symv(BlasCall& call, ElementType type, Of routine, int uplo, int64_t n, In alpha, In a, int64_t lda,
          auto... rest) {
  symmetric_product(call, type, routine, {Form::Full, uplo, n, a, lda}, alpha, rest...);
}
void sbmv(BlasCall& call, ElementType type, int uplo, int64_t n, int64_t k, In alpha, In a, int64_t lda,
          auto... rest) {
  symmetric_product(call, type, blas::hbmv, {Form::Banded, uplo, n, a, lda, k}, alpha, rest...);
}
void spmv(BlasCall& call, ElementType type, int uplo, int64_t n, In alpha, In a, auto... rest) {
  symmetric_product(call, type, blas::hpmv, {Form::Packed, uplo, n, a}, alpha, rest...);
}
void trmv(BlasCall& call, ElementType type, Of routine, int uplo, int trans, int diag, int64_t n, In a,
          int64_t lda, auto... rest) {
  triangular(call, type, routine, {Form::Full, uplo, n, a, lda}, trans, diag, rest...);
}
void tbmv(BlasCall& call, ElementType type, Of routine, int uplo, int trans, int diag, int64_t n, int64_t k,
          In a, int64_t lda, auto... rest) {
  triangular(call, type, routine, {Form::Banded, uplo, n, a, lda, k}, trans, diag, rest...);
}
void tpmv(BlasCall& call, ElementType type, Of routine, int uplo, int trans, int diag, int64_t n, In a,
          auto... rest) {
  triangular(call, type, routine, {Form::Packed, uplo, n, a}, trans, diag, rest...);
}
void syr(BlasCall& call, ElementType type, Of routine, int uplo, int64_t n, In alpha, In x, int64_t incx,
         In a, std::optional<int64_t> lda = {}) {
  rank_one(call, type, routine, {lda ? Form::Full : Form::Packed, uplo, n, a, lda.value_or(0)}, alpha, x,
           incx);
}
void syr2(BlasCall& call, ElementType type, Of routine, int uplo, int64_t n, In alpha, In x, int64_t incx,
          In y, int64_t incy, In a, std::optional<int64_t> lda = {}) {
  rank_two(call, type, routine, {lda ? Form::Full : Form::Packed, uplo, n, a, lda.value_or(0)}, alpha, x,
           incx, y, incy);
}
void tpttr(BlasCall& call, ElementType type, int uplo, int64_t n, In packed, In a, int64_t lda) {
  repack(call, type, {Form::Full, uplo, n, a, lda}, {Form::Packed, uplo, n, packed});
}
void trttp(BlasCall& call, ElementType type, int uplo, int64_t n, In a, int64_t lda, In packed) {
  repack(call, type, {Form::Packed, uplo, n, packed}, {Form::Full, uplo, n, a, lda});
}

}  // namespace

ALL(gbmv_v2, 14, gbmv)
ALL(symv_v2, 11, symv, blas::symv)
COMPLEX(hemv_v2, 11, symv, blas::hemv)
REAL(sbmv_v2, 12, sbmv)
COMPLEX(hbmv_v2, 12, sbmv)
REAL(spmv_v2, 10, spmv)
COMPLEX(hpmv_v2, 10, spmv)
ALL(trmv_v2, 9, trmv, blas::trmv)
ALL(trsv_v2, 9, trmv, blas::trsv)
ALL(tbmv_v2, 10, tbmv, blas::tbmv)
ALL(tbsv_v2, 10, tbmv, blas::tbsv)
ALL(tpmv_v2, 8, tpmv, blas::tpmv)
ALL(tpsv_v2, 8, tpmv, blas::tpsv)
REAL(ger_v2, 10, ger, blas::geru)
COMPLEX(geru_v2, 10, ger, blas::geru)
COMPLEX(gerc_v2, 10, ger, blas::gerc)
ALL(syr_v2, 8, syr, blas::syr)
COMPLEX(her_v2, 8, syr, blas::her)
REAL(spr_v2, 7, syr, blas::hpr)
COMPLEX(hpr_v2, 7, syr, blas::hpr)
REAL(syr2_v2, 10, syr2, blas::her2)
COMPLEX(syr2_v2, 10, syr2, blas::syr2k)
COMPLEX(her2_v2, 10, syr2, blas::her2)
REAL(spr2_v2, 9, syr2, blas::hpr2)
COMPLEX(hpr2_v2, 9, syr2, blas::hpr2)
ALL_32(tpttr, 6, tpttr)
ALL_32(trttp, 6, trttp)

}  // namespace ptxemu::libraries
