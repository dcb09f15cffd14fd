// cuBLAS's factorisations and inverses of many small matrices.
#include "runtime/libraries/blas/handle.h"
#include "runtime/libraries/lu.h"
#include "runtime/libraries/openblas.h"

namespace ptxemu::libraries {
namespace {

Operand square_of(const char* name, ElementType type, const void* table, std::string_view labels, int64_t n,
                  Named ld) {
  return matrix(name, type, Batched::by_table(table), labels, n, n, ld);
}
Operand pivots_of(const int* pivots, int64_t n) { return array("P", kInt, {pivots, n}, 'p', n); }
Operand status_of_each(const int* info) { return single("info", kInt, {info, 1}); }

void getrf_batched(BlasCall& call, ElementType type, int n, const void* a, int lda, int* pivots, int* info,
                   int batch) {
  for (const Named size : {NAMED(n), NAMED(batch)}) call.size(size);
  call.leading(NAMED(lda), n);
  if (n == 0) return;
  call.run({batch, true}, [=](Step& step) {
    step.input(square_of("A", type, a, "rc", n, NAMED(lda)));
    const Views factors = step.output(square_of("A", type, a, "ij", n, NAMED(lda)));
    const std::optional<View> rows =
        pivots != nullptr ? std::optional(step.output(pivots_of(pivots, n))[0]) : std::nullopt;
    const std::optional<View> status =
        info != nullptr ? std::optional(step.output(status_of_each(info))[0]) : std::nullopt;
    step.compute([&](int64_t) {
      const int outcome = factor_lu(factors[0], rows);
      if (status) status->set(outcome);
    });
  });
}

void getrs_batched(BlasCall& call, ElementType type, int trans, int n, int nrhs, const void* a, int lda,
                   const int* pivots, const void* b, int ldb, int* info, int batch) {
  const char op = call.letter(NAMED(trans), "NTC");
  for (const Named size : {NAMED(n), NAMED(nrhs)}) call.size(size);
  for (const Named ld : {NAMED(lda), NAMED(ldb)}) call.leading(ld, n);
  call.require_or(CUBLAS_STATUS_EXECUTION_FAILED, batch > 0, "batchSize is {}", batch);
  if (call.ok()) call.give(info, 0);
  if (n == 0 || nrhs == 0) return;
  call.run({batch, true}, [=](Step& step) {
    const Views factors = step.input(square_of("A", type, a, "rc", n, NAMED(lda)));
    const std::vector<int32_t> rows = read_pivots(step, pivots_of(pivots, n), n);
    const Operand sides = matrix("B", type, Batched::by_table(b), "ij", n, nrhs, NAMED(ldb));
    step.input(sides.labelled("kj"));
    const Views bs = step.output(sides);
    step.compute([&](int64_t) { solve_with_lu(op, factors[0], rows, bs[0]); });
  });
}

// From factors, or else from the matrix itself.
void invert_batched(BlasCall& call, ElementType type, bool is_factored, int n, const void* a, int lda,
                    const int* pivots, const void* c, int ldc, int* info, int batch) {
  for (const Named size : {NAMED(n), NAMED(batch)}) call.size(size);
  for (const Named ld : {NAMED(lda), NAMED(ldc)}) call.leading(ld, n);
  if (n == 0) return;
  call.run({batch, true}, [=](Step& step) {
    const Views as = step.input(square_of("A", type, a, "rc", n, NAMED(lda)));
    std::vector<int32_t> rows = read_pivots(step, pivots_of(pivots, n), n);
    const Views inverse = step.output(square_of("C", type, c, "ij", n, NAMED(ldc)));
    const Views status = step.output(status_of_each(info));
    step.compute([&](int64_t) {
      while (std::ssize(rows) < n) rows.push_back(static_cast<int32_t>(rows.size()) + 1);
      assign(inverse[0], as[0]);
      if (!is_factored) factor_lu(inverse[0], view_of(rows.data(), n, kInt));
      status[0].set(lapack::getri(type, n, inverse.pointer(), ldc, rows));
    });
  });
}

void getri_batched(BlasCall& call, ElementType type, auto... arguments) {
  invert_batched(call, type, true, arguments...);
}

void matinv_batched(BlasCall& call, ElementType type, int n, const void* a, int lda, const void* inverse,
                    int ld_inverse, int* info, int batch) {
  call.require(n <= 32, "n is {}, and may be at most 32", n);
  invert_batched(call, type, false, n, a, lda, nullptr, inverse, ld_inverse, info, batch);
}

void geqrf_batched(BlasCall& call, ElementType type, int m, int n, const void* a, int lda, const void* tau,
                   int* info, int batch) {
  for (const Named size : {NAMED(m), NAMED(n), NAMED(batch)}) call.size(size);
  if (call.leading(NAMED(lda), m)) call.give(info, 0);
  if (m == 0 || n == 0) return;
  call.run({batch, true}, [=](Step& step) {
    const Operand whole = matrix("A", type, Batched::by_table(a), "ij", m, n, NAMED(lda));
    step.input(whole.labelled("rc"));
    const Views as = step.output(whole);
    const Views scales = step.output(array("Tau", type, Batched::by_table(tau), 't', std::min(m, n)));
    step.compute([&](int64_t) { lapack::geqrf(type, m, n, as.pointer(), lda, scales.pointer()); });
  });
}

void gels_batched(BlasCall& call, ElementType type, int trans, int m, int n, int nrhs, const void* a, int lda,
                  const void* c, int ldc, int* info, int* statuses, int batch) {
  call.support(trans == CUBLAS_OP_N, "a transposed system");
  for (const Named size : {NAMED(m), NAMED(n), NAMED(nrhs), NAMED(batch)}) call.size(size);
  call.support(m >= n || m == 0, "fewer equations than unknowns");
  for (const Named ld : {NAMED(lda), NAMED(ldc)}) call.leading(ld, m);
  if (call.ok()) call.give(info, 0);
  if (m == 0 || n == 0 || nrhs == 0) return;
  call.run({batch, true}, [=](Step& step) {
    const Operand system = matrix("A", type, Batched::by_table(a), "uv", m, n, NAMED(lda));
    const Operand sides = matrix("C", type, Batched::by_table(c), "ij", m, nrhs, NAMED(ldc));
    step.input(system.labelled("rc"));
    step.input(sides.labelled("kj"));
    const Views as = step.output(system);
    const Views cs = step.output(sides);
    const std::optional<View> status =
        statuses != nullptr ? std::optional(step.output(status_of_each(statuses))[0]) : std::nullopt;
    step.compute([&](int64_t) {
      const int outcome = lapack::gels(type, 'N', m, n, nrhs, as.pointer(), lda, cs.pointer(), ldc);
      if (status) status->set(outcome);
    });
  });
}

}  // namespace

ALL_32(getrfBatched, 7, getrf_batched)
ALL_32(getrsBatched, 11, getrs_batched)
ALL_32(getriBatched, 9, getri_batched)
ALL_32(matinvBatched, 8, matinv_batched)
ALL_32(geqrfBatched, 8, geqrf_batched)
ALL_32(gelsBatched, 12, gels_batched)

}  // namespace ptxemu::libraries
