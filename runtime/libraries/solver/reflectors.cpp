// cuSOLVER's reductions by Householder reflectors, and the matrices and products that those stand for.
#include "runtime/libraries/solver/handle.h"

namespace ptxemu::libraries {
namespace {

Operand scales(const char* name, ElementType type, const void* tau, int64_t count) {
  return array(name, type, tau, 't', count);
}

char next_adjoint(SolverCall& call, ElementType type, int trans) {
  return call.next_option(NAMED(trans), type.is_complex() ? "N C" : "NT");
}

void geqrf(SolverCall& call, ElementType type, int64_t m, int64_t n, void* a, int64_t lda, void* tau,
           auto... rest) {
  for (const Named size : {NAMED(m), NAMED(n)}) call.next_size(size);
  call.next_matrix(NAMED(lda), m);
  call.solve({rest...}, [=](Step& step) {
    const Views as = replace(step, matrix("A", type, a, "ij", m, n, NAMED(lda)));
    const Views taus = step.output(scales("TAU", type, tau, std::min(m, n)));
    return [=](int64_t) { return lapack::geqrf(type, m, n, as.pointer(), lda, taus.pointer()); };
  });
}
void generic_geqrf(SolverCall& call, void*, int64_t m, int64_t n, cudaDataType of_a, void* a, int64_t lda,
                   cudaDataType of_tau, void* tau, cudaDataType compute, auto... rest) {
  geqrf(call, call.type_of_all(of_a, {of_tau, compute}), m, n, a, lda, tau, rest...);
}

void orgqr(SolverCall& call, ElementType type, int m, int n, int k, void* a, int lda, const void* tau,
           auto... rest) {
  call.next_size(NAMED(m));
  call.next_size(NAMED(n), 0, m);
  call.next_size(NAMED(k), 0, n);
  call.next_matrix(NAMED(lda), m);
  call.solve({rest...}, [=](Step& step) {
    step.input(matrix("A", type, a, "rc", m, k, NAMED(lda)).within(triangle('L', false)));
    const Views taus = step.input(scales("tau", type, tau, k));
    const Views as = step.output(matrix("A", type, a, "ij", m, n, NAMED(lda)));
    return [=](int64_t) { return lapack::ungqr(type, m, n, k, as.pointer(), lda, taus.pointer()); };
  });
}

// Declares C, which is multiplied from one side.
Views multiplied(Step& step, ElementType type, char side, void* c, int m, int n, int ldc) {
  const Operand whole = matrix("C", type, c, "ij", m, n, NAMED(ldc));
  step.input(whole.labelled(side == 'L' ? "kj" : "ik"));
  return step.output(whole);
}

void ormqr(SolverCall& call, ElementType type, int side, int trans, int m, int n, int k, const void* a,
           int lda, const void* tau, void* c, int ldc, auto... rest) {
  const char from = call.next_option(NAMED(side), "LR");
  const char op = next_adjoint(call, type, trans);
  const int order = from == 'L' ? m : n;
  for (const Named size : {NAMED(m), NAMED(n)}) call.next_size(size);
  call.next_size(NAMED(k), 0, order);
  call.next_matrix(NAMED(lda), order);
  call.skip();
  call.next_matrix(NAMED(ldc), m);
  call.solve({rest...}, [=](Step& step) {
    const View vectors =
        step.input(matrix("A", type, a, "rc", order, k, NAMED(lda)).within(triangle('L', false)))[0];
    const Views taus = step.input(scales("tau", type, tau, k));
    const Views cs = multiplied(step, type, from, c, m, n, ldc);
    return [=](int64_t) {
      const Packed copy(vectors, type, Packed::kOwnCopy);  // LAPACK writes on its diagonal for a while.
      return lapack::unmqr(type, from, op, m, n, k, copy, copy.ld(), taus.pointer(), cs.pointer(), ldc);
    };
  });
}

void gebrd(SolverCall& call, ElementType type, int m, int n, void* a, int lda, void* d, void* e, void* tauq,
           void* taup, auto... rest) {
  for (const Named size : {NAMED(m), NAMED(n)}) call.next_size(size);
  call.next_matrix(NAMED(lda), m);
  call.support(m >= n, "fewer rows than columns");
  call.solve({rest...}, [=](Step& step) {
    const std::array all{
        replace(step, matrix("A", type, a, "ij", m, n, NAMED(lda))),
        step.output(scales("D", type.real(), d, n)), step.output(scales("E", type.real(), e, n - 1)),
        step.output(scales("TAUQ", type, tauq, n)), step.output(scales("TAUP", type, taup, n))};
    return [=](int64_t) {
      return lapack::gebrd(type, m, n, all[0].pointer(), lda, all[1].pointer(), all[2].pointer(),
                           all[3].pointer(), all[4].pointer());
    };
  });
}

void orgbr(SolverCall& call, ElementType type, int side, int m, int n, int k, void* a, int lda,
           const void* tau, auto... rest) {
  const char factor = call.next_option(NAMED(side), "QP");
  call.next_size(NAMED(m));
  factor == 'Q' ? call.next_size(NAMED(n), std::max(std::min(m, k), 0), m)
                : call.next_size(NAMED(n), m, m < k ? m : INT64_MAX);
  call.next_size(NAMED(k));
  call.next_matrix(NAMED(lda), m);
  call.solve({rest...}, [=](Step& step) {
    const Operand vectors = factor == 'Q' ? matrix("A", type, a, "rc", m, std::min(n, k), NAMED(lda))
                                          : matrix("A", type, a, "rc", std::min(m, k), n, NAMED(lda));
    step.input(vectors.within(triangle(factor == 'Q' ? 'L' : 'U', false)));
    const Views taus =
        step.input(scales("tau", type, tau, factor == 'Q' ? (m >= k ? k : m - 1) : std::min(k, n - 1)));
    const Views as = step.output(matrix("A", type, a, "ij", m, n, NAMED(lda)));
    return [=](int64_t) { return lapack::ungbr(type, factor, m, n, k, as.pointer(), lda, taus.pointer()); };
  });
}

void sytrd(SolverCall& call, ElementType type, int uplo, int n, void* a, int lda, void* d, void* e, void* tau,
           auto... rest) {
  const char half = call.next_option(NAMED(uplo), "LU");
  call.next_size(NAMED(n));
  call.next_matrix(NAMED(lda), n);
  call.solve({rest...}, [=](Step& step) {
    const std::array all{
        replace(step, matrix("A", type, a, "ij", n, n, NAMED(lda)).within(triangle(half)), triangle(half)),
        step.output(scales("d", type.real(), d, n)), step.output(scales("e", type.real(), e, n - 1)),
        step.output(scales("tau", type, tau, n - 1))};
    return [=](int64_t) {
      return lapack::hetrd(type, half, n, all[0].pointer(), lda, all[1].pointer(), all[2].pointer(),
                           all[3].pointer());
    };
  });
}

void orgtr(SolverCall& call, ElementType type, int uplo, int n, void* a, int lda, const void* tau,
           auto... rest) {
  const char half = call.next_option(NAMED(uplo), "LU");
  call.next_size(NAMED(n));
  call.next_matrix(NAMED(lda), n);
  call.solve({rest...}, [=](Step& step) {
    const Views taus = step.input(scales("tau", type, tau, n - 1));
    const Views as = replace(step, matrix("A", type, a, "ij", n, n, NAMED(lda)), triangle(half, false));
    return [=](int64_t) { return lapack::ungtr(type, half, n, as.pointer(), lda, taus.pointer()); };
  });
}

void ormtr(SolverCall& call, ElementType type, int side, int uplo, int trans, int m, int n, void* a, int lda,
           void* tau, void* c, int ldc, auto... rest) {
  const char from = call.next_option(NAMED(side), "LR");
  const char half = call.next_option(NAMED(uplo), "LU");
  const char op = next_adjoint(call, type, trans);
  const int order = from == 'L' ? m : n;
  for (const Named size : {NAMED(m), NAMED(n)}) call.next_size(size);
  call.next_matrix(NAMED(lda), order);
  call.skip();
  call.next_matrix(NAMED(ldc), m);
  call.solve({rest...}, [=](Step& step) {
    const View vectors =
        step.input(matrix("A", type, a, "rc", order, order, NAMED(lda)).within(triangle(half, false)))[0];
    const Views taus = step.input(scales("tau", type, tau, order - 1));
    const Views cs = multiplied(step, type, from, c, m, n, ldc);
    return [=](int64_t) {
      const Packed copy(vectors, type, Packed::kOwnCopy);
      return lapack::unmtr(type, from, half, op, m, n, copy, copy.ld(), taus.pointer(), cs.pointer(), ldc);
    };
  });
}

}  // namespace

SIZED(geqrf, geqrf, 6, 9, geqrf)
SIZED(orgqr, ungqr, 8, 10, orgqr)
SIZED(ormqr, unmqr, 12, 14, ormqr)
SIZED(gebrd, gebrd, 4, 12, gebrd)
SIZED(orgbr, ungbr, 9, 11, orgbr)
SIZED(sytrd, hetrd, 9, 11, sytrd)
SIZED(orgtr, ungtr, 7, 9, orgtr)
SIZED(ormtr, unmtr, 12, 14, ormtr)
GENERIC(Xgeqrf, 12, 15, generic_geqrf)

}  // namespace ptxemu::libraries
