// One kernel for each function of the math library, in float and in double. Compiled to PTX by the build.
#define KERNEL(name, T, call)                \
  extern "C" __global__ void name(T* data) { \
    const T x = data[1];                     \
    [[maybe_unused]] const T y = data[2];    \
    data[0] = call;                          \
  }
#define BOTH(kind, name, ...)                              \
  KERNEL(kind##_##name##_f32, float, name##f(__VA_ARGS__)) \
  KERNEL(kind##_##name##_f64, double, name(__VA_ARGS__))
#define UNARY(name) BOTH(unary, name, x)
#define BINARY(name, ...) BOTH(binary, name, __VA_ARGS__)
#define COUNTED(name, ...) BOTH(counted, name, __VA_ARGS__)

// clang-format off
UNARY(acos) UNARY(acosh) UNARY(asin) UNARY(asinh) UNARY(atan) UNARY(atanh) UNARY(cbrt)
UNARY(cos) UNARY(cosh) UNARY(cospi) UNARY(cyl_bessel_i0) UNARY(cyl_bessel_i1) UNARY(erf)
UNARY(erfc) UNARY(erfcinv) UNARY(erfcx) UNARY(erfinv) UNARY(exp) UNARY(exp10) UNARY(exp2)
UNARY(expm1) UNARY(j0) UNARY(j1) UNARY(lgamma) UNARY(log) UNARY(log10) UNARY(log1p)
UNARY(log2) UNARY(logb) UNARY(normcdf) UNARY(normcdfinv) UNARY(rcbrt) UNARY(rsqrt) UNARY(sin)
UNARY(sinh) UNARY(sinpi) UNARY(sqrt) UNARY(tan) UNARY(tanh) UNARY(tgamma) UNARY(y0) UNARY(y1)
BINARY(atan2, x, y) BINARY(fdim, x, y) BINARY(fmod, x, y) BINARY(hypot, x, y) BINARY(pow, x, y) BINARY(remainder, x, y)
BINARY(rhypot, x, y) BINARY(norm3d, x, y, x) BINARY(rnorm3d, x, y, x) COUNTED(ldexp, x, int(y)) COUNTED(scalbn, x, int(y))
COUNTED(jn, int(y) % 7, x) COUNTED(yn, int(y) % 7, x)
