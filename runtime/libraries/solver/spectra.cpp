// cuSOLVER's eigenvalues and singular values. Whichever method is asked for, LAPACK's is used.
#include "runtime/libraries/eigen.h"
#include "runtime/libraries/solver/handle.h"

namespace ptxemu::libraries {
namespace {

// LAPACK may never finish with a matrix that is not finite. It then gives NaNs, and has not converged.
bool spoils(const View& input, std::initializer_list<View> results) {
  const Packed copy(input, input.type, Packed::kOwnCopy);
  if (with_type(input.type, [&]<class T>(T) { return as_matrix<T>(copy).allFinite(); })) return false;
  Complex nan(NAN, NAN);
  for (const View& result : results) {
    if (result.data != nullptr)
      assign(result, {reinterpret_cast<std::byte*>(&nan), kZ, result.rows, result.columns, 0, 0});
  }
  return true;
}

// ---- Symmetric matrices ----

struct Range {
  int kind = CUSOLVER_EIG_RANGE_ALL;
  double low = 0;
  double high = 0;
  int64_t first = 0;
  int64_t last = 0;
  Operand found;
};

struct Eigenproblem {
  ElementType type;
  int jobz;
  int uplo;
  int64_t n;
  void* a;
  int64_t lda;
  void* w;
  std::optional<int> itype;  // of one with a second matrix
  void* b = nullptr;
  int64_t ldb = 0;
  std::optional<Range> range;
  int64_t batch = 1;
};

// Moves the values in the range, and their vectors, to the front. Returns how many there are.
int64_t keep_only(const Range& range, const View& values, const View& vectors) {
  int64_t kept = 0;
  for (int64_t i = 0; i < values.rows; ++i) {
    const double value = values.get(i).real();
    if (range.kind == CUSOLVER_EIG_RANGE_V && (value <= range.low || value > range.high)) continue;
    if (range.kind == CUSOLVER_EIG_RANGE_I && (i + 1 < range.first || i + 1 > range.last)) continue;
    if (vectors.data != nullptr && kept != i)
      assign(vectors.block(0, kept, vectors.rows, 1), vectors.block(0, i, vectors.rows, 1));
    values.set(value, kept++);
  }
  return kept;
}

void solve_eigenproblem(SolverCall& call, const Eigenproblem& it, const Trailer& trailer) {
  const int64_t n = it.n;
  if (it.itype) call.next_option({"itype", *it.itype}, "123", 1);
  const char job = call.next_option({"jobz", it.jobz}, "NV");
  const char part =
      it.range ? call.next_option({"range", it.range->kind}, "AIV", CUSOLVER_EIG_RANGE_ALL) : 'A';
  const char half = call.next_option({"uplo", it.uplo}, "LU");
  call.next_size(NAMED(n));
  call.next_matrix({"lda", it.lda}, n);
  if (it.itype) call.next_matrix({"ldb", it.ldb}, n);
  call.skip();
  if (part == 'V') call.next_size({"vu - vl", it.range->high > it.range->low ? 1 : 0}, 1);
  if (part == 'I') call.skip(), call.next_size({"il", it.range->first}, 1, std::max<int64_t>(n, 1));
  if (part == 'I') call.next_size({"iu", it.range->last}, std::min(n, it.range->first), n);
  call.at_least({"batchSize", it.batch}, 1);
  call.solve(
      trailer,
      [=](Step& step) {
        const ElementType type = it.type;
        const Operand whole = matrix("A", type, {it.a, it.lda * n}, "ij", n, n, {"lda", it.lda});
        const Views as = replace(step, job == 'V' ? whole : whole.within(triangle(half)), triangle(half));
        const Views bs =
            it.itype
                ? replace(step, matrix("B", type, it.b, "uv", n, n, {"ldb", it.ldb}).within(triangle(half)),
                          triangle(half))
                : Views{};
        const Views ws = step.output(array("W", type.real(), {it.w, n}, 'j', n));
        const View found = it.range ? step.output(it.range->found)[0] : View{};
        return [=](int64_t z) {
          const View vectors = job == 'V' ? as[z] : View{};
          int info = 1;
          if (!spoils(as[z].within(triangle(half)), {vectors, ws[z]}) &&
              !(it.itype && spoils(bs[z], {vectors, ws[z]})))
            info = it.itype ? lapack::hegvd(type, *it.itype, job, half, n, as.pointer(z), it.lda,
                                            bs.pointer(), it.ldb, ws.pointer(z))
                            : lapack::heevd(type, job, half, n, as.pointer(z), it.lda, ws.pointer(z));
          if (it.range) found.set(static_cast<double>(keep_only(*it.range, ws[z], vectors)));
          return info;
        };
      },
      {it.batch});
}

template <class Count>
Range range_of(SolverCall& call, int kind, double low, double high, int64_t first, int64_t last,
               Count* found) {
  return {kind,  low,  high,
          first, last, call.on_host(single("meig", sizeof(Count) == 8 ? kLong : kInt, found))};
}

// With `settings` it is syevj.
void syevd(SolverCall& call, ElementType type, int jobz, int uplo, int n, void* a, int lda, void* w,
           auto* work, int lwork, int* info, const void* /*settings*/ = nullptr, int batch = 1) {
  solve_eigenproblem(
      call, {.type = type, .jobz = jobz, .uplo = uplo, .n = n, .a = a, .lda = lda, .w = w, .batch = batch},
      {work, lwork, info});
}
void sygvd(SolverCall& call, ElementType type, int itype, int jobz, int uplo, int n, void* a, int lda,
           void* b, int ldb, void* w, auto* work, int lwork, int* info, const void* /*settings*/ = nullptr) {
  solve_eigenproblem(call, {type, jobz, uplo, n, a, lda, w, itype, b, ldb}, {work, lwork, info});
}
void syevdx(SolverCall& call, ElementType type, int jobz, int range, int uplo, int64_t n, void* a,
            int64_t lda, double vl, double vu, int64_t il, int64_t iu, auto* found, void* w, auto... rest) {
  solve_eigenproblem(
      call, {type, jobz, uplo, n, a, lda, w, {}, nullptr, 0, range_of(call, range, vl, vu, il, iu, found)},
      {rest...});
}
void sygvdx(SolverCall& call, ElementType type, int itype, int jobz, int range, int uplo, int n, void* a,
            int lda, void* b, int ldb, double vl, double vu, int il, int iu, int* found, void* w,
            auto... rest) {
  solve_eigenproblem(
      call, {type, jobz, uplo, n, a, lda, w, itype, b, ldb, range_of(call, range, vl, vu, il, iu, found)},
      {rest...});
}
void generic_syevd(SolverCall& call, void*, int jobz, int uplo, int64_t n, cudaDataType of_a, void* a,
                   int64_t lda, cudaDataType /*of_w*/, void* w, cudaDataType compute, void* work,
                   size_t bytes, void*, size_t, int* info, int64_t batch = 1) {
  solve_eigenproblem(call,
                     {.type = call.type_of_all(of_a, {compute}),
                      .jobz = jobz,
                      .uplo = uplo,
                      .n = n,
                      .a = a,
                      .lda = lda,
                      .w = w,
                      .batch = batch},
                     {work, bytes, nullptr, 0, info});
}
void generic_syevdx(SolverCall& call, void*, int jobz, int range, int uplo, int64_t n, cudaDataType of_a,
                    void* a, int64_t lda, void* vl, void* vu, int64_t il, int64_t iu, int64_t* found,
                    cudaDataType /*of_w*/, void* w, cudaDataType compute, auto... rest) {
  const ElementType type = call.type_of_all(of_a, {compute});
  const auto bound = [&](const char* name, void* value) {
    return range == CUSOLVER_EIG_RANGE_V ? call.scalar(name, type.real(), value).value.real() : 0;
  };
  syevdx(call, type, jobz, range, uplo, n, a, lda, bound("vl", vl), bound("vu", vu), il, iu, found, w,
         rest...);
}

// ---- General matrices ----

void geev(SolverCall& call, void*, int jobvl, int jobvr, int64_t n, cudaDataType of_a, void* a, int64_t lda,
          cudaDataType of_w, void* w, cudaDataType /*of_vl*/, void* /*vl*/, int64_t /*ldvl*/,
          cudaDataType of_vr, void* vr, int64_t ldvr, cudaDataType compute, auto... rest) {
  const ElementType type = call.type_of_all(of_a, {of_vr, compute});
  call.next_option(NAMED(jobvl), "N");
  const char job = call.next_option(NAMED(jobvr), "NV");
  call.next_size(NAMED(n));
  call.next_matrix(NAMED(lda), n);
  call.next_matrix(NAMED(ldvr), job == 'V' ? n : 0);
  call.require(type_of(of_w) == type || type_of(of_w) == type.complex(), "W's type does not suit A's");
  call.solve({rest...}, [=](Step& step) {
    const Views as = replace(step, matrix("A", type, a, "uv", n, n, NAMED(lda)));
    // Of a real type, it has all the real parts first.
    const View values =
        step.output(array("W", type_of(of_w), w, 'w', type_of(of_w).is_complex() ? n : 2 * n))[0];
    const View vectors =
        job == 'V' ? step.output(matrix("VR", type, vr, "ij", n, n, NAMED(ldvr)))[0] : View{};
    return [=](int64_t) {
      if (spoils(as[0], {values, vectors})) return 1;
      const void* const none = nullptr;
      if (type.is_complex())
        return lapack::geev(type, 'N', job, n, as.pointer(), lda, values.data, none, 1, vectors.data, ldvr);
      const Packed parts(type, n, 2);
      const int info = lapack::geev(type, 'N', job, n, as.pointer(), lda, parts, parts.view().at(0, 1), none,
                                    1, vectors.data, ldvr);
      assign(values.type.is_complex() ? View{values.data, type, n, 2, 2, 1} : View{values.data, type, n, 2},
             parts.view());
      return info;
    };
  });
}

// ---- Singular values ----

// The first `count` of the vectors. None, if that is 0.
struct Vectors {
  Batched place;
  Named ld;
  int64_t count;
};

struct Decomposition {
  ElementType type;
  int64_t m;
  int64_t n;
  Batched a;
  int64_t lda;
  Batched s;
  Vectors u;
  Vectors v;
  bool v_is_adjoint = false;
  std::optional<int64_t> rank;  // with which A is left as it was
};

void decompose(SolverCall& call, const Decomposition& it, const Trailer& trailer, int64_t batch = 1) {
  call.solve(trailer,
             [=](Step& step) {
               const auto& [type, m, n] = std::tie(it.type, it.m, it.n);
               const Operand whole = matrix("A", type, it.a, "uv", m, n, {"lda", it.lda});
               const Views as = it.rank ? step.input(whole) : replace(step, whole);
               const Views ss =
                   step.output(array("S", type.real(), it.s, 's', it.rank.value_or(std::min(m, n))));
               const auto declare = [&](char op, const char* name, const Vectors& vectors, int64_t rows) {
                 if (vectors.count == 0) return Views{};
                 return step.output(matrix_for(op, vectors.place.pointer == it.a.pointer ? "A" : name, type,
                                               vectors.place, "ij", rows, vectors.count, vectors.ld));
               };
               const Views us = declare('N', "U", it.u, m);
               const Views vs = it.v_is_adjoint ? declare('T', "VT", it.v, n) : declare('N', "V", it.v, n);
               return [it, as, ss, us, vs](int64_t z) {
                 if (spoils(as[z], {ss[z], us[z], vs[z]})) return 1;
                 const int64_t least = std::min(it.m, it.n);
                 const auto job = [&](const Vectors& vectors) {
                   return vectors.count == 0 ? 'N' : vectors.count > least ? 'A' : 'S';
                 };
                 const auto made = [&](const Vectors& vectors) {
                   return vectors.count == 0 ? 0 : std::max(vectors.count, least);
                 };
                 const Packed a(as[z], it.type, it.rank ? Packed::kOwnCopy : Packed::kLoaded);
                 const Packed s(it.type.real(), least, 2);
                 const Packed u(it.type, it.m, made(it.u));
                 const Packed vt(it.type, made(it.v), it.n);
                 const int info = lapack::gesvd(it.type, job(it.u), job(it.v), it.m, it.n, a, a.ld(), s, u,
                                                u.ld(), vt, vt.ld(), s.view().at(0, 1));
                 assign(ss[z], s.view().block(0, 0, ss[z].rows, 1));
                 if (it.u.count != 0) assign(us[z], u.view().block(0, 0, it.m, it.u.count));
                 if (it.v.count != 0)
                   assign(vs[z], vt.view().block(0, 0, it.v.count, it.n).after(it.v_is_adjoint ? 'N' : 'C'));
                 return info;
               };
             },
             {batch});
}

void decompose_by_jobs(SolverCall& call, ElementType type, int jobu, int jobvt, int64_t m, int64_t n, void* a,
                       int64_t lda, void* s, void* u, int64_t ldu, void* vt, int64_t ldvt,
                       const Trailer& trailer) {
  const char left = call.next_option(NAMED(jobu), "ASON", SolverCall::kItself);
  const char right = call.next_option(NAMED(jobvt), left == 'O' ? "ASN" : "ASON", SolverCall::kItself);
  call.require(m >= n || m < 0, "m is {}, and must be at least n, {}", m, n);
  call.reports_position = call.ok() || left != jobu || right != jobvt;
  for (const Named size : {NAMED(m), NAMED(n)}) call.next_size(size);
  call.next_matrix(NAMED(lda), m);
  call.skip();
  call.next_matrix(NAMED(ldu), left == 'A' || left == 'S' ? m : 0);
  call.next_matrix(NAMED(ldvt), right == 'A' || right == 'S' ? n : 0);
  const auto vectors = [&](char job, void* place, Named ld, int64_t all) {
    return job == 'O' ? Vectors{a, NAMED(lda), n} : Vectors{place, ld, job == 'A' ? all : job == 'S' ? n : 0};
  };
  decompose(
      call,
      {type, m, n, a, lda, s, vectors(left, u, NAMED(ldu), m), vectors(right, vt, NAMED(ldvt), n), true},
      trailer);
}
void gesvd(SolverCall& call, ElementType type, int jobu, int jobvt, int m, int n, void* a, int lda, void* s,
           void* u, int ldu, void* vt, int ldvt, auto* work, int lwork, void* /*rwork*/, int* info) {
  decompose_by_jobs(call, type, jobu, jobvt, m, n, a, lda, s, u, ldu, vt, ldvt, {work, lwork, info});
}
void generic_gesvd(SolverCall& call, void*, int jobu, int jobvt, int64_t m, int64_t n, cudaDataType of_a,
                   void* a, int64_t lda, cudaDataType /*of_s*/, void* s, cudaDataType of_u, void* u,
                   int64_t ldu, cudaDataType of_vt, void* vt, int64_t ldvt, cudaDataType compute,
                   auto... rest) {
  decompose_by_jobs(call, call.type_of_all(of_a, {of_u, of_vt, compute}), jobu, jobvt, m, n, a, lda, s, u,
                    ldu, vt, ldvt, {rest...});
}

// Without `econ` it is of a batch.
void decompose_by_mode(SolverCall& call, ElementType type, int jobz, std::optional<int> econ, int64_t m,
                       int64_t n, void* a, int64_t lda, void* s, void* u, int64_t ldu, void* v, int64_t ldv,
                       const Trailer& trailer, int batch = 1) {
  const bool has_vectors = call.next_option(NAMED(jobz), "NV") == 'V';
  call.skip(econ ? 1 : 0);
  for (const Named size : {NAMED(m), NAMED(n)}) call.next_size(size, 0, econ ? INT64_MAX : 32);
  call.next_matrix(NAMED(lda), m);
  call.skip();
  call.next_matrix(NAMED(ldu), m);
  call.next_matrix(NAMED(ldv), n);
  call.skip(4);
  call.next_size({"batchSize", batch});
  if (call.ok() && (m == 0 || n == 0)) return;
  const auto count = [&](int64_t all) {
    return !has_vectors ? 0 : econ.value_or(0) != 0 ? std::min(m, n) : all;
  };
  decompose(call,
            {type,
             m,
             n,
             {a, lda * n},
             lda,
             {s, std::min(m, n)},
             {{u, ldu * m}, NAMED(ldu), count(m)},
             {{v, ldv * n}, NAMED(ldv), count(n)}},
            trailer, batch);
}
void gesvdj(SolverCall& call, ElementType type, int jobz, int econ, int m, int n, void* a, int lda, void* s,
            void* u, int ldu, void* v, int ldv, auto* work, int lwork, int* info, const void* /*settings*/) {
  decompose_by_mode(call, type, jobz, econ, m, n, a, lda, s, u, ldu, v, ldv, {work, lwork, info});
}
void gesvdj_batched(SolverCall& call, ElementType type, int jobz, int m, int n, void* a, int lda, void* s,
                    void* u, int ldu, void* v, int ldv, auto* work, int lwork, int* info,
                    const void* /*settings*/, int batch) {
  decompose_by_mode(call, type, jobz, std::nullopt, m, n, a, lda, s, u, ldu, v, ldv, {work, lwork, info},
                    batch);
}
void gesvdp(SolverCall& call, void*, int jobz, int econ, int64_t m, int64_t n, cudaDataType of_a, void* a,
            int64_t lda, cudaDataType /*of_s*/, void* s, cudaDataType of_u, void* u, int64_t ldu,
            cudaDataType of_v, void* v, int64_t ldv, cudaDataType compute, void* work, size_t bytes, void*,
            size_t, int* info, double* perturbation) {
  decompose_by_mode(call, call.type_of_all(of_a, {of_u, of_v, compute}), jobz, econ, m, n, a, lda, s, u, ldu,
                    v, ldv, {work, bytes, nullptr, 0, info});
  if (call.ok() && perturbation != nullptr) *perturbation = 0;
}

void gesvda(SolverCall& call, ElementType type, int jobz, int rank, int m, int n, const void* a, int lda,
            int64_t stride_a, void* s, int64_t stride_s, void* u, int ldu, int64_t stride_u, void* v, int ldv,
            int64_t stride_v, auto* work, int lwork, int* info, double* residuals, int batch) {
  const int count = call.next_option(NAMED(jobz), "NV") == 'V' ? rank : 0;
  call.next_size(NAMED(rank), 0, n);
  call.next_size(NAMED(m), std::max(n, 0));
  call.next_size(NAMED(n));
  call.next_matrix(NAMED(lda), m);
  call.skip(3);
  call.next_matrix(NAMED(ldu), m);
  call.skip();
  call.next_matrix(NAMED(ldv), n);
  call.skip(5);
  call.next_size({"batchSize", batch});
  if (residuals != nullptr && rank < n) call.lack("with the residual of a lower rank");
  if (call.ok() && residuals != nullptr) std::fill_n(residuals, batch, 0);
  decompose(call,
            {type,
             m,
             n,
             {a, stride_a},
             lda,
             {s, stride_s},
             {{u, stride_u}, NAMED(ldu), count},
             {{v, stride_v}, NAMED(ldv), count},
             false,
             rank},
            {work, lwork, info}, batch);
}

}  // namespace

SIZED(syevd, heevd, 8, 10, syevd)
SIZED(syevj, heevj, 9, 11, syevd)
SIZED(syevjBatched, heevjBatched, 10, 12, syevd)
SIZED(syevdx, heevdx, 14, 16, syevdx)
SIZED(sygvd, hegvd, 11, 13, sygvd)
SIZED(sygvj, hegvj, 12, 14, sygvd)
SIZED(sygvdx, hegvdx, 17, 19, sygvdx)
SIZED(gesvd, gesvd, 4, 16, gesvd)
SIZED(gesvdj, gesvdj, 14, 16, gesvdj)
SIZED(gesvdjBatched, gesvdjBatched, 14, 16, gesvdj_batched)
SIZED(gesvdaStridedBatched, gesvdaStridedBatched, 18, 21, gesvda)
GENERIC(Xsyevd, 13, 16, generic_syevd)
GENERIC(XsyevBatched, 14, 17, generic_syevd)
GENERIC(Xsyevdx, 19, 22, generic_syevdx)
GENERIC(Xgeev, 19, 22, geev)
GENERIC(Xgesvd, 20, 23, generic_gesvd)
GENERIC(Xgesvdp, 20, 24, gesvdp)

}  // namespace ptxemu::libraries
