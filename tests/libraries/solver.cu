// nvcc: -lcusolver
// cuSOLVER's dense routines. Eigenvectors and singular vectors may have any sign.
#include <cusolverDn.h>

#include "probe.h"

namespace {

cusolverDnHandle_t h;
constexpr int kM = 7, kN = 5, kLd = 9, kStride = 63, kWork = 1 << 23;

struct Arguments {
  Arguments(cudaDataType type, bool odd) : type(type) {
    tolerance = 10 * tolerance_of(type);
    tries_odd = odd;
    Question::info = &info;
    OK(cudaMalloc(&work.pointer, 16 * kWork));
    OK(cusolverDnCreateSyevjInfo(&jacobi));
    OK(cusolverDnCreateGesvdjInfo(&svd));
    OK(cusolverDnCreateParams(&params));
  }
  ~Arguments() {
    OK(cudaFree(work.pointer) | cusolverDnDestroySyevjInfo(jacobi) | cusolverDnDestroyGesvdjInfo(svd) |
       cusolverDnDestroyParams(params));
  }

  static std::vector<Number> definite(uint32_t seed) {
    std::vector<Number> all;
    for (int i = 0; i < 3; ++i) {
      for (const Number value : numbers(kStride, seed + i, 1, kLd + 1, 12)) all.push_back(value);
    }
    return all;
  }

  struct Any {
    template <class T>
    operator T*() const {
      return static_cast<T*>(pointer);
    }
    void* pointer;
  } work;
  std::vector<char> host_work = std::vector<char>(1 << 22);
  cudaDataType type, real = real_of(type);
  Array a = filled(type, 200, 1), b = filled(type, 200, 2), c = filled(type, 200, 3), p{type, definite(4)},
        q{type, definite(9)};
  Array tau{type, numbers(16, 5, 0.2)}, taup = filled(type, 16, 6), w = filled(real, 32, 7),
                                        e = filled(real, 16, 8);
  Array vectors = a.any_sign(), u = b.any_sign(), v = c.any_sign(), lost = a.ignored();
  Array info{CUDA_R_32I, {77, 77, 77}}, pivots{CUDA_R_32I, {3, 2, 5, 4, 5, 6, 7}},
      pivots64{CUDA_R_64I, {3, 2, 5, 4, 5, 6, 7}};
  Array found = on_host(CUDA_R_32I, {77}), found64 = on_host(CUDA_R_64I, {77}),
        bounds = on_host(real, {-1, 2});
  Knob op = choice({0, 1, 2}), uplo{{0, 1}, {2}}, side = choice({0, 1}), job = choice({1}),
       adjoint{{0, type == real ? 1 : 2}, {type == real ? 2 : 1}};
  Knob m = size(kM), n = size(kN), k = size(3), ldm = leading(kLd, kM), ldn = leading(kLd, kN),
       lwork{{kWork}, {-1}}, batch = size(3);
  Knob ldp{{kLd}, {0, kN - 1}};  // With another, the matrix would not be definite.
  Knob svd_job{{'A', 'S', 'N'}, {'X'}};
  size_t bytes = 16 * kWork;
  syevjInfo_t jacobi;
  gesvdjInfo_t svd;
  cusolverDnParams_t params;
};

// clang-format off
#define BUFFERS work, bytes, host_work.data(), host_work.size()
#define IN_EVERY_TYPE(T, OR, SY) \
  ASK(cusolverDn##T##potrf, h, uplo, n, p, ldp, work, lwork, info); \
  ask("indefinite-" #T "potrf", cusolverDn##T##potrf, h, choice({0, 1}), kN, lost, kLd, work, kWork, info); \
  ASK(cusolverDn##T##potrs, h, uplo, n, k, p, ldp, b, ldn, info); \
  ASK(cusolverDn##T##potri, h, uplo, Knob{{kN}, {-1}}, p, ldp, work, lwork, info); \
  ASK(cusolverDn##T##lauum, h, uplo, kN, p, ldp, work, lwork, info); \
  ASK(cusolverDn##T##potrfBatched, h, Knob{{0}, {2}}, n, Pointers(p, 3, kStride), ldp, info, batch); \
  ASK(cusolverDn##T##potrsBatched, h, uplo, n, Knob{{1}, {-1, 0, 2}}, Pointers(p.ignored(), 3, kStride), ldp, Pointers(b, 3, kStride), ldn, info, batch); \
  ASK(cusolverDn##T##getrf, h, Knob{{kM, 3}}, kN, a, kLd, work, pivots, info); \
  ask("unpivoted-" #T "getrf", cusolverDn##T##getrf, h, kM, kN, p, kLd, work, nullptr, info); \
  ASK(cusolverDn##T##getrs, h, op, n, k, p, ldp, pivots, b, ldn, info); \
  ask("unpivoted-" #T "getrs", cusolverDn##T##getrs, h, op, kN, 3, p, kLd, nullptr, b, kLd, info); \
  ASK(cusolverDn##T##laswp, h, n, a, kLd, 1, 4, pivots, Knob{{1, -1}}); \
  ASK(cusolverDn##T##geqrf, h, m, n, a, ldm, tau, work, lwork, info); \
  ASK(cusolverDn##T##OR##gqr, h, m, n, k, a, ldm, tau, work, lwork, info); \
  ASK(cusolverDn##T##OR##mqr, h, side, adjoint, m, n, k, a, ldm, tau, c, ldm, work, lwork, info); \
  ASK(cusolverDn##T##sytrf, h, uplo, n, a, ldn, pivots, work, lwork, info); \
  ASK(cusolverDn##T##gebrd, h, Knob{{kM}, {-1}}, Knob{{kN}, {-1}}, a, ldm, w, e, tau, taup, work, lwork, info); \
  ASK(cusolverDn##T##OR##gbr, h, side, n, n, n, a, ldn, tau, work, lwork, info); \
  ASK(cusolverDn##T##SY##trd, h, uplo, n, p, ldp, w, e, tau, work, lwork, info); \
  ASK(cusolverDn##T##OR##mtr, h, side, uplo, adjoint, m, n, a, ldm, tau, c, ldm, work, lwork, info); \
  ASK(cusolverDn##T##SY##evd, h, job, uplo, n, p.any_sign(), ldp, w, work, lwork, info); \
  ask("values-" #T "syevd", cusolverDn##T##SY##evd, h, CUSOLVER_EIG_MODE_NOVECTOR, uplo, kN, p.ignored(), kLd, w, work, kWork, info); \
  ASK(cusolverDn##T##SY##evj, h, job, uplo, n, p.any_sign(), ldp, w, work, lwork, info, jacobi); \
  ASK(cusolverDn##T##SY##evjBatched, h, job, uplo, kN, p.any_sign(), kLd, w, work, lwork, info, jacobi, 1); \
  ASK(cusolverDn##T##SY##evdx, h, job, choice({1001}), uplo, n, p.any_sign(), ldp, 0, 0, 0, 0, found, w, work, lwork, info); \
  ask("some-" #T "syevdx", cusolverDn##T##SY##evdx, h, job, choice({1002, 1003}), uplo, kN, p.ignored(), kLd, Knob{{10}, {20}}, 13, Knob{{2}, {0}}, Knob{{4}, {1, 6}}, found, w.ignored(), work, kWork, info); \
  ASK(cusolverDn##T##SY##gvd, h, choice({1, 2, 3}), job, uplo, n, p.any_sign(), ldp, q, ldp, w, work, lwork, info); \
  ASK(cusolverDn##T##SY##gvj, h, choice({1, 2, 3}), job, uplo, n, p.any_sign(), ldp, q, ldp, w, work, lwork, info, jacobi); \
  ASK(cusolverDn##T##SY##gvdx, h, choice({1, 2, 3}), job, choice({1001}), uplo, n, p.any_sign(), ldp, q, ldp, 0, 0, 0, 0, found, w, work, lwork, info); \
  ASK(cusolverDn##T##gesvd, h, Knob{{'S', 'N'}, {'X'}}, svd_job, Knob{{kM}, {-1, 4}}, Knob{{kN}, {-1}}, lost, ldm, w, u, ldm, v, ldn, work, lwork, e.ignored(), info); \
  ask("square-" #T "gesvd", cusolverDn##T##gesvd, h, 'A', 'A', kN, kN, lost, kLd, w, u, kLd, v, kLd, work, kWork, nullptr, info); \
  ask("overwriting-" #T "gesvd", cusolverDn##T##gesvd, h, 'O', Knob{{'S'}, {'O'}}, kM, kN, vectors, kLd, w, u, kLd, v, kLd, work, kWork, nullptr, info); \
  ASK(cusolverDn##T##gesvdj, h, job, 1, Knob{{kM, 4}, {-1, 0}}, n, lost, ldm, w, u, ldm, v, ldn, work, lwork, info, svd); \
  ask("values-" #T "gesvdj", cusolverDn##T##gesvdj, h, CUSOLVER_EIG_MODE_NOVECTOR, 0, kM, kN, lost, kLd, w, u.ignored(), kLd, v.ignored(), kLd, work, kWork, info, svd); \
  ASK(cusolverDn##T##gesvdjBatched, h, job, Knob{{kN}, {-1}}, kN, lost, ldn, w, u, ldn, v, ldn, work, kWork, info, svd, Knob{{3}, {-1}}); \
  ASK(cusolverDn##T##gesvdaStridedBatched, h, job, Knob{{kN}, {6}}, kM, kN, a, ldm, kStride, w, 8, u, ldm, kStride, v, ldn, kStride, work, kWork, info, nullptr, Knob{{3}, {-1}}); \
  ASK(cusolverDn##T##T##gesv, h, n, k, lost, ldn, pivots.ignored(), b, ldn, c, ldn, work, bytes, found.ignored(), info); \
  ASK(cusolverDn##T##T##gels, h, Knob{{kM}, {-1, 4}}, n, k, lost, ldm, b.ignored(), ldm, c, ldn, work, bytes, found.ignored(), info);

struct Questions : Arguments {
  using Arguments::Arguments;

  void generic() {
    Question::info = nullptr;  // These count their arguments in no one way.
    const auto named = [&](const char* routine) { return routine + ("-" + std::to_string(type)); };
    ask(named("Xpotrf"), cusolverDnXpotrf, h, params, uplo, n, type, p, ldp, type, BUFFERS, info);
    ask(named("Xpotrs"), cusolverDnXpotrs, h, params, uplo, n, k, type, p, ldp, type, b, ldn, info);
    ask(named("Xgetrf"), cusolverDnXgetrf, h, params, Knob{{kM, 3}}, kN, type, a, kLd, pivots64, type, BUFFERS, info);
    ask(named("Xgetrs"), cusolverDnXgetrs, h, params, op, n, k, type, p, ldp, pivots64, type, b, ldn, info);
    ask(named("Xgeqrf"), cusolverDnXgeqrf, h, params, m, n, type, a, ldm, type, tau, type, BUFFERS, info);
    ask(named("Xtrtri"), cusolverDnXtrtri, h, uplo, choice({0, 1}), n, type, p, ldp, BUFFERS, info);
    ask(named("Xsytrs"), cusolverDnXsytrs, h, uplo, n, k, type, p, ldp, Array(CUDA_R_64I, {1, 2, 3, 4, 5}), type, b, ldn, BUFFERS, info);
    ask(named("Xsyevd"), cusolverDnXsyevd, h, params, job, uplo, n, type, p.any_sign(), ldp, real, w, type, BUFFERS, info);
    ask(named("XsyevBatched"), cusolverDnXsyevBatched, h, params, job, uplo, kM, type, p.any_sign(), kLd, real, w, type, BUFFERS, info, batch);
    ask(named("Xsyevdx"), cusolverDnXsyevdx, h, params, job, choice({1001}), uplo, n, type, p.any_sign(), ldp, bounds.at(0), bounds.at(1), 0, 0, found64, real, w, type, BUFFERS, info);
    ask(named("Xgesvd"), cusolverDnXgesvd, h, params, 'S', svd_job, Knob{{kM}, {-1, 4}}, Knob{{kN}, {-1}}, type, lost, ldm, real, w, type, u, ldm, type, v, ldn, type, BUFFERS, info);
    ask(named("Xgesvdp"), cusolverDnXgesvdp, h, params, job, 1, kM, kN, type, lost, ldm, real, w, type, u, kM, type, v, kN, type, BUFFERS, info, on_host(CUDA_R_64F, {0}).ignored());
  }
  void of_floats() { IN_EVERY_TYPE(S, or, sy) generic(); }
  void of_doubles() { IN_EVERY_TYPE(D, or, sy) generic(); }
  void of_complex_floats() { IN_EVERY_TYPE(C, un, he) generic(); }
  void of_complex_doubles() { IN_EVERY_TYPE(Z, un, he) generic(); }

  // Eigenvalues come in any order, so only sums of their powers are shown.
  void of_general_matrices() {
    const cudaDataType complex = real == CUDA_R_32F ? CUDA_C_32F : CUDA_C_64F;
    for (const cudaDataType of_values : {type, complex}) {
      a.reset();
      const Array values = filled(of_values, 16, 1);
      const int status = cusolverDnXgeev(h, params, CUSOLVER_EIG_MODE_NOVECTOR, CUSOLVER_EIG_MODE_VECTOR, kN, type, a, kLd, of_values, values, type, nullptr, kLd, type, b, kLd, type, BUFFERS, info);
      const std::vector<Number> all = values.values();
      Sums sums;
      for (int power = 1; power <= 3; ++power) {
        Number sum = 0;
        for (int i = 0; i < kN; ++i) sum += std::pow(of_values == real ? Number(all[i].real(), all[kN + i].real()) : all[i], power);
        sums.add(sum.real());
      }
      sums.print("Xgeev-" + std::to_string(type) + "-" + std::to_string(of_values) + "-" + std::to_string(status), tolerance);
    }
  }
};
// clang-format on

}  // namespace

int main() {
  OK(cusolverDnCreate(&h));
  Questions(CUDA_R_64F, true).of_doubles();
  Questions(CUDA_R_32F, false).of_floats();
  Questions(CUDA_C_32F, false).of_complex_floats();
  Questions(CUDA_C_64F, false).of_complex_doubles();
  for (const cudaDataType type : {CUDA_R_32F, CUDA_C_64F}) Questions(type, false).of_general_matrices();
  OK(cusolverDnDestroy(h));
}
