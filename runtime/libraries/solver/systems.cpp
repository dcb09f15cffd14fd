// cuSOLVER's Cholesky, LU and symmetric factorisations, and their solves.
#include <boost/preprocessor/seq/cat.hpp>
#include <boost/preprocessor/seq/for_each.hpp>

#include "runtime/libraries/lu.h"
#include "runtime/libraries/solver/handle.h"

namespace ptxemu::libraries {
namespace {

using Lapack = Routine<false>;

template <class Index>
Operand pivots_at(const Index* pivots, int64_t count) {
  return array("the pivots", sizeof(Index) == 8 ? kLong : kInt, pivots, 'p', count);
}

// potrf, potri and lauum.
void replace_triangle(SolverCall& call, ElementType type, const Lapack& routine, int uplo, int64_t n,
                      Batched a, int64_t lda, const Trailer& trailer, const Batch& batch = {}) {
  const char half = call.next_option(NAMED(uplo), "LU");
  call.next_size(NAMED(n));
  call.next_matrix(NAMED(lda), n);
  call.solve(
      trailer,
      [=](Step& step) {
        const Views as = replace(step, matrix("A", type, a, "ij", n, n, NAMED(lda)).within(triangle(half)),
                                 triangle(half));
        return [=](int64_t) { return routine(type, half, n, as.pointer(), lda); };
      },
      batch);
}
void of_triangle(SolverCall& call, ElementType type, const Lapack& routine, int uplo, int n, void* a, int lda,
                 auto... rest) {
  replace_triangle(call, type, routine, uplo, n, a, lda, {rest...});
}
void generic_potrf(SolverCall& call, void*, int uplo, int64_t n, cudaDataType of_a, void* a, int64_t lda,
                   cudaDataType compute, auto... rest) {
  replace_triangle(call, call.type_of_all(of_a, {compute}), lapack::potrf, uplo, n, a, lda, {rest...});
}
void potrf_batched(SolverCall& call, ElementType type, int uplo, int n, const void* a, int lda, int* info,
                   int batch) {
  call.reports_position = false;
  call.at_least({"batchSize", batch}, 1);
  replace_triangle(call, type, lapack::potrf, uplo, n, Batched::by_table(a), lda, info, {batch, true});
}

void trtri(SolverCall& call, int uplo, int diag, int64_t n, cudaDataType of_a, void* a, int64_t lda,
           auto... rest) {
  const ElementType type = call.type_of_all(of_a);
  const char half = call.next_option(NAMED(uplo), "LU");
  const char unit = call.next_option(NAMED(diag), "NU");
  call.next_size(NAMED(n));
  call.next_matrix(NAMED(lda), n);
  call.solve({rest...}, [=](Step& step) {
    const Views as = replace(step, matrix("A", type, a, "ij", n, n, NAMED(lda)).within(triangle(half)),
                             triangle(half, unit == 'N'));
    return [=](int64_t) {
      for (int64_t i = 0; i < n && unit == 'U'; ++i) as[0].set(1, i, i);
      return lapack::trtri(type, half, unit, n, as.pointer(), lda);
    };
  });
}

Views right_hand_sides(Step& step, ElementType type, Batched b, int64_t n, int64_t nrhs, int64_t ldb) {
  const Operand sides = matrix("B", type, b, "ij", n, nrhs, NAMED(ldb));
  step.input(sides.labelled("kj"));
  return step.output(sides);
}

// With pivots it is sytrs.
void solve_symmetric(SolverCall& call, ElementType type, int uplo, int64_t n, int64_t nrhs, Batched a,
                     int64_t lda, const int64_t* pivots, Batched b, int64_t ldb, const Trailer& trailer,
                     const Batch& batch = {}) {
  const char half = call.next_option(NAMED(uplo), "LU");
  for (const Named size : {NAMED(n), NAMED(nrhs)}) call.next_size(size);
  for (const Named ld : {NAMED(lda), NAMED(ldb)}) call.next_matrix(ld, n);
  call.solve(
      trailer,
      [=](Step& step) {
        const Views as = step.input(matrix("A", type, a, "rc", n, n, NAMED(lda)).within(triangle(half)));
        const std::vector<int32_t> rows = read_pivots(step, pivots_at(pivots, n), n, true);
        const Views bs = right_hand_sides(step, type, b, n, nrhs, ldb);
        return [=](int64_t) {
          return pivots != nullptr
                     ? lapack::sytrs(type, half, n, nrhs, as.pointer(), lda, rows, bs.pointer(), ldb)
                     : lapack::potrs(type, half, n, nrhs, as.pointer(), lda, bs.pointer(), ldb);
        };
      },
      batch);
}
void potrs(SolverCall& call, ElementType type, int uplo, int64_t n, int64_t nrhs, const void* a, int64_t lda,
           void* b, int64_t ldb, int* info) {
  solve_symmetric(call, type, uplo, n, nrhs, a, lda, nullptr, b, ldb, info);
}
void generic_potrs(SolverCall& call, void*, int uplo, int64_t n, int64_t nrhs, cudaDataType of_a,
                   const void* a, int64_t lda, cudaDataType of_b, auto... rest) {
  potrs(call, call.type_of_all(of_a, {of_b}), uplo, n, nrhs, a, lda, rest...);
}
void potrs_batched(SolverCall& call, ElementType type, int uplo, int n, int nrhs, const void* a, int lda,
                   const void* b, int ldb, int* info, int batch) {
  call.require(nrhs == 1, "nrhs is {}, and must be 1", nrhs);
  call.at_least({"batchSize", batch}, 1);
  solve_symmetric(call, type, uplo, n, nrhs, Batched::by_table(a), lda, nullptr, Batched::by_table(b), ldb,
                  nullptr, {batch, true});
  // It has only one `info`.
  if (call.ok()) call.solve(info, [](Step&) { return [](int64_t) { return 0; }; });
}
void sytrs(SolverCall& call, int uplo, int64_t n, int64_t nrhs, cudaDataType of_a, const void* a, int64_t lda,
           const int64_t* pivots, cudaDataType of_b, void* b, int64_t ldb, auto... rest) {
  if (pivots == nullptr) call.lack("without pivots");
  solve_symmetric(call, call.type_of_all(of_a, {of_b}), uplo, n, nrhs, a, lda, pivots, b, ldb, {rest...});
}

// sytrf writes the pivots, and sytri reads them.
template <class Index>
void with_symmetric_pivots(SolverCall& call, ElementType type, int uplo, int n, void* a, int lda,
                           Index* pivots, auto* work, int lwork, int* info) {
  const char half = call.next_option(NAMED(uplo), "LU");
  call.next_size(NAMED(n));
  call.next_matrix(NAMED(lda), n);
  call.skip(2);
  call.next_size(NAMED(lwork));
  if (pivots == nullptr) call.lack("without pivots");
  if (call.ok() && n == 0) return;
  call.solve({work, lwork, info}, [=](Step& step) -> SolverCall::Computation {
    const Views as =
        replace(step, matrix("A", type, a, "ij", n, n, NAMED(lda)).within(triangle(half)), triangle(half));
    if (std::is_const_v<Index>)
      return [=, rows = read_pivots(step, pivots_at(pivots, n), n, true)](int64_t) {
        return lapack::sytri(type, half, n, as.pointer(), lda, rows);
      };
    return [=, rows = step.output(pivots_at(pivots, n))](int64_t) {
      return lapack::sytrf(type, half, n, as.pointer(), lda, rows.pointer());
    };
  });
}

void factor_general(SolverCall& call, ElementType type, int64_t m, int64_t n, void* a, int64_t lda,
                    auto* pivots, const Trailer& trailer) {
  for (const Named size : {NAMED(m), NAMED(n)}) call.next_size(size);
  call.next_matrix(NAMED(lda), m);
  call.solve(trailer, [=](Step& step) {
    const Views as = replace(step, matrix("A", type, a, "ij", m, n, NAMED(lda)));
    const std::optional<View> rows =
        pivots != nullptr ? std::optional(step.output(pivots_at(pivots, std::min(m, n)))[0]) : std::nullopt;
    return [=](int64_t) { return factor_lu(as[0], rows); };
  });
}
void getrf(SolverCall& call, ElementType type, int m, int n, void* a, int lda, auto* work, int* pivots,
           int* info) {
  factor_general(call, type, m, n, a, lda, pivots, {work, kSolverWorkspace, info});
}
void generic_getrf(SolverCall& call, void*, int64_t m, int64_t n, cudaDataType of_a, void* a, int64_t lda,
                   int64_t* pivots, cudaDataType compute, auto... rest) {
  factor_general(call, call.type_of_all(of_a, {compute}), m, n, a, lda, pivots, {rest...});
}

void getrs(SolverCall& call, ElementType type, int trans, int64_t n, int64_t nrhs, const void* a, int64_t lda,
           const auto* pivots, void* b, int64_t ldb, int* info) {
  const char op = call.letter(NAMED(trans), "NTC");
  for (const Named size : {NAMED(n), NAMED(nrhs)}) call.size(size);
  for (const Named ld : {NAMED(lda), NAMED(ldb)}) call.leading(ld, n);
  if (n == 0 || nrhs == 0) return;
  call.solve(info, [=](Step& step) {
    const Views as = step.input(matrix("A", type, a, "rc", n, n, NAMED(lda)));
    const std::vector<int32_t> rows = read_pivots(step, pivots_at(pivots, n), n);
    const Views bs = right_hand_sides(step, type, b, n, nrhs, ldb);
    return [=](int64_t) { return solve_with_lu(op, as[0], rows, bs[0]), 0; };
  });
}
void generic_getrs(SolverCall& call, void*, int trans, int64_t n, int64_t nrhs, cudaDataType of_a,
                   const void* a, int64_t lda, const int64_t* pivots, cudaDataType of_b, auto... rest) {
  getrs(call, call.type_of_all(of_a, {of_b}), trans, n, nrhs, a, lda, pivots, rest...);
}

void laswp(SolverCall& call, ElementType type, int n, void* a, int lda, int k1, int k2, const int* pivots,
           int incx) {
  if (n <= 0 || k1 < 1 || k2 < k1 || incx == 0 || !call.given("devIpiv", pivots)) return;
  if (std::abs(incx) != 1) call.lack("with pivots that are not adjacent");
  call.solve(nullptr, [=](Step& step) {
    std::vector<int32_t> rows = read_pivots(step, pivots_at(pivots + k1 - 1, k2 - k1 + 1), lda);
    const int height = std::max(k2, std::ranges::max(rows));
    rows.insert(rows.begin(), k1 - 1, 0);
    const Operand swapped = matrix("A", type, a, "ij", step.stands() ? height : 0, n, NAMED(lda));
    step.input(swapped.labelled("kj"));
    return [=, as = step.output(swapped)](int64_t) {
      return lapack::laswp(type, n, as.pointer(), lda, k1, k2, rows, incx);
    };
  });
}

// gesv and gels. They would refine a solution of low precision, and we solve in the full one at once.
void solve_system(SolverCall& call, ElementType type, std::optional<int> m, int n, int nrhs, void* a,
                  int ldda, int* pivots, void* b, int lddb, void* x, int lddx, char* work, size_t bytes,
                  int* iterations, int* info) {
  const int rows = m.value_or(n);
  call.invalid_value = CUSOLVER_STATUS_IRS_PARAMS_INVALID;
  if (m) call.next_size({"m", *m});
  call.next_size(NAMED(n), 0, rows);
  call.next_size(NAMED(nrhs));
  call.next_matrix(NAMED(ldda), rows);
  call.skip(m ? 0 : 1);
  call.next_matrix(NAMED(lddb), rows);
  call.next_matrix(NAMED(lddx), n);
  if (call.ok() && (n == 0 || nrhs == 0)) return;
  if (call.ok()) call.give(iterations, 0);
  call.solve({work, static_cast<int64_t>(bytes), info}, [=](Step& step) {
    const View system = step.input(matrix("A", type, a, "rc", rows, n, NAMED(ldda)))[0];
    const View sides = step.input(matrix("B", type, b, "kj", rows, nrhs, NAMED(lddb)))[0];
    const View unknowns = step.output(matrix("X", type, x, "ij", n, nrhs, NAMED(lddx)))[0];
    const View order = pivots != nullptr ? step.output(pivots_at(pivots, n))[0] : View{};
    return [=](int64_t) {
      const Packed factors(system, type, Packed::kOwnCopy);
      const Packed solution(sides, type, Packed::kOwnCopy);
      const Packed swaps(kInt, n);
      const int outcome =
          m ? lapack::gels(type, 'N', rows, n, nrhs, factors, factors.ld(), solution, solution.ld())
            : lapack::gesv(type, n, nrhs, factors, factors.ld(), swaps, solution, solution.ld());
      assign(unknowns, solution.view().block(0, 0, n, nrhs));
      if (pivots != nullptr) assign(order, swaps.view());
      return outcome;
    };
  });
}
void gesv(SolverCall& call, ElementType type, int n, int nrhs, void* a, int lda, int* pivots, void* b,
          int ldb, void* x, int ldx, void* work, auto... rest) {
  solve_system(call, type, std::nullopt, n, nrhs, a, lda, pivots, b, ldb, x, ldx, static_cast<char*>(work),
               rest...);
}
void gels(SolverCall& call, ElementType type, int m, int n, int nrhs, void* a, int lda, void* b, int ldb,
          void* x, int ldx, void* work, auto... rest) {
  solve_system(call, type, m, n, nrhs, a, lda, nullptr, b, ldb, x, ldx, static_cast<char*>(work), rest...);
}

}  // namespace

SIZED(potrf, potrf, 6, 8, of_triangle, lapack::potrf)
SIZED(potri, potri, 6, 8, of_triangle, lapack::potri)
SIZED(lauum, lauum, 6, 8, of_triangle, lapack::lauum)
SIZED(sytrf, sytrf, 5, 9, with_symmetric_pivots)
SIZED(sytri, sytri, 7, 9, with_symmetric_pivots)
SIZED(getrf, getrf, 6, 8, getrf)
SOLVER_TYPES(potrs, potrs, 9, potrs)
SOLVER_TYPES(potrfBatched, potrfBatched, 7, potrf_batched)
SOLVER_TYPES(potrsBatched, potrsBatched, 10, potrs_batched)
SOLVER_TYPES(getrs, getrs, 10, getrs)
SOLVER_TYPES(laswp, laswp, 8, laswp)
GENERIC(Xpotrf, 10, 13, generic_potrf)
GENERIC(Xtrtri, 9, 12, trtri)
GENERIC(Xsytrs, 13, 16, sytrs)
GENERIC(Xgetrf, 10, 14, generic_getrf)
SOLVER(cusolverDnXpotrs, 12, generic_potrs)
SOLVER(cusolverDnXgetrs, 13, generic_getrs)

#define REFINED(unused, type, precisions)                                             \
  SOLVER(BOOST_PP_SEQ_CAT((cusolverDn)(precisions)(gesv_bufferSize)), 12, give_bytes) \
  SOLVER(BOOST_PP_SEQ_CAT((cusolverDn)(precisions)(gels_bufferSize)), 12, give_bytes) \
  SOLVER(BOOST_PP_SEQ_CAT((cusolverDn)(precisions)(gesv)), 14, gesv, type)            \
  SOLVER(BOOST_PP_SEQ_CAT((cusolverDn)(precisions)(gels)), 14, gels, type)
BOOST_PP_SEQ_FOR_EACH(REFINED, kS, (SS)(SH)(SB)(SX))
BOOST_PP_SEQ_FOR_EACH(REFINED, kD, (DD)(DS)(DH)(DB)(DX))
BOOST_PP_SEQ_FOR_EACH(REFINED, kC, (CC)(CE)(CK)(CY))
BOOST_PP_SEQ_FOR_EACH(REFINED, kZ, (ZZ)(ZC)(ZE)(ZK)(ZY))

}  // namespace ptxemu::libraries
