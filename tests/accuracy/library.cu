// Functions of the math library, in both widths, of arguments that are exact or, given a word, that one line
// has spoilt. Each is an output of its own, and prints its mean relative error against the host's long
// double.
#include "subject.h"

constexpr int kThreads = 512;

template <class T>
__device__ T argument(const T* x, bool spoils) {
  const T large = sizeof(T) == 4 ? 1000.5 : 1e9;
  return spoils ? (x[threadIdx.x] + large) - large : x[threadIdx.x];  // SPOIL
}

#define FUNCTIONS(F)                    \
  F(exp, exp(x), -30, 30)               \
  F(exp2, exp2(x), -30, 30)             \
  F(exp10, exp10(x), -9, 9)             \
  F(expm1, expm1(x), -3, 3)             \
  F(log, log(x), 0.1, 50)               \
  F(log2, log2(x), 0.1, 50)             \
  F(log10, log10(x), 0.1, 50)           \
  F(log1p, log1p(x), -0.9, 5)           \
  F(pow, pow(x, x / 3), 0.1, 20)        \
  F(sin, sin(x), -100, 100)             \
  F(cos, cos(x), -100, 100)             \
  F(tan, tan(x), -10, 10)               \
  F(asin, asin(x), -0.99, 0.99)         \
  F(acos, acos(x), -0.99, 0.99)         \
  F(atan, atan(x), -9, 9)               \
  F(atan2, atan2(x, 2 - x), -9, 9)      \
  F(sinh, sinh(x), -9, 9)               \
  F(cosh, cosh(x), -9, 9)               \
  F(tanh, tanh(x), -3, 3)               \
  F(asinh, asinh(x), -9, 9)             \
  F(acosh, acosh(x), 1.1, 9)            \
  F(atanh, atanh(x), -0.9, 0.9)         \
  F(erf, erf(x), -2, 2)                 \
  F(erfc, erfc(x), -2, 6)               \
  F(cbrt, cbrt(x), -50, 50)             \
  F(hypot, hypot(x, 3 - x), -9, 9)      \
  F(tgamma, tgamma(x), 0.1, 20)         \
  F(lgamma, lgamma(x), 2.5, 50)         \
  F(fmod, fmod(x, x / x * 3), 3.5, 5.5) \
  F(root, 1 / sqrt(x), 0.1, 50)

#define KERNEL(name, formula, least, most)                      \
  template <class T>                                            \
  __global__ void of_##name(const T* in, T* out, bool spoils) { \
    const T x = argument(in, spoils);                           \
    out[threadIdx.x] = formula;                                 \
  }
FUNCTIONS(KERNEL)  // FUNCTION

inline Exact exp10(Exact x) { return exp10l(x); }

template <class T>
void run(bool spoils) {
  using namespace std;
#define RUN(name, formula, least, most)                      \
  {                                                          \
    const Array<T> in(kThreads, least, most), out(kThreads); \
    of_##name<T><<<1, kThreads>>>(in, out, spoils);          \
    printf("of_%s f%zu ", #name, 8 * sizeof(T));             \
    out.compare([&](int i) {                                 \
      const Exact x = in[i];                                 \
      return formula;                                        \
    });                                                      \
  }
  FUNCTIONS(RUN)
}

int main(int count, char**) {
  run<float>(count > 1);
  run<double>(count > 1);
}
