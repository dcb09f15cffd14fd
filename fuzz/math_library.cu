// Calls every function of CUDA's math library, and prints a line for each: its name and three hashes of
// its results.
//   1. ordinary inputs
//   2. random bit patterns, whole numbers, zeros, subnormals, infinities and NaNs
//   3. both, with all NaNs counted as equal
// Arguments narrow the run to the functions that they name. With --values, every result is printed too.
#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <set>
#include <string>
#include <type_traits>
#include <vector>

constexpr int kOrdinaryCases = 2048;
constexpr int kCases = 4096;

// SplitMix64's finaliser.
uint64_t mix(uint64_t x) {
  x += 0x9e3779b97f4a7c15;
  x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
  x = (x ^ x >> 27) * 0x94d049bb133111eb;
  return x ^ x >> 31;
}

// Inputs are built from integers, so that no host arithmetic can change them.
template <typename T>
struct Layout {
  using Bits = std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>;
  static constexpr int kFractionBits = sizeof(T) == 4 ? 23 : 52;
  static constexpr int kBias = sizeof(T) == 4 ? 127 : 1023;
  static constexpr Bits kSign = Bits{1} << (8 * sizeof(T) - 1);

  static bool is_nan(Bits bits) { return (bits & ~kSign) > Bits{2 * kBias + 1} << kFractionBits; }

  // Keeps the top `precision` bits of a random fraction.
  static Bits make(uint64_t random, int exponent, int precision = kFractionBits) {
    const Bits fraction = Bits(mix(random) >> 1 >> (63 - precision)) << (kFractionBits - precision);
    return (random >> 63 ? kSign : 0) | Bits(exponent + kBias) << kFractionBits | fraction;
  }

  static Bits ordinary(uint64_t random) {
    return make(random, random & 1 ? int(random >> 8 & 3) - 2 : int(random >> 8 & 15) - 8);
  }

  static Bits edge(uint64_t random) {
    const int spread = int(random >> 8 & 7);
    switch (random & 15) {
      case 0: return make(random, -kBias, 0);
      case 1: return make(random, kBias + 1, 0);
      case 2: return make(random, kBias + 1);
      case 3: return make(random, -kBias);
      case 4: return make(random, 0, 0);
      case 5: return make(random, 0, 0) + spread - 4;
      case 6: return make(random, spread, spread);
      case 7: return make(random, spread - 1, spread);
      case 8: return make(random, kBias - spread);
      case 9: return make(random, 4 + spread);
      case 10:
      case 11: return make(random, int(random >> 8 & 127) - 64);
      case 12: return ordinary(mix(random));
      default: return Bits(random >> (64 - 8 * sizeof(T)));
    }
  }
};

void require(cudaError_t status) {
  if (status == cudaSuccess) return;
  std::fprintf(stderr, "%s\n", cudaGetErrorString(status));
  std::exit(1);
}

std::set<std::string> chosen;
bool print_values = false;

template <typename T>
void run(const char* name, void (*kernel)(const T*, T*)) {
  using L = Layout<T>;
  if (!chosen.empty() && chosen.count(name) == 0) return;

  std::vector<typename L::Bits> in(4 * kCases), out(2 * kCases);
  for (size_t i = 0; i < in.size(); ++i)
    in[i] = i / 4 < kOrdinaryCases ? L::ordinary(mix(i)) : L::edge(mix(i));
  T* device = nullptr;
  require(cudaMalloc(&device, (in.size() + out.size()) * sizeof(T)));
  require(cudaMemcpy(device, in.data(), in.size() * sizeof(T), cudaMemcpyHostToDevice));
  kernel<<<kCases / 256, 256>>>(device, device + in.size());
  require(cudaGetLastError());
  require(cudaMemcpy(out.data(), device + in.size(), out.size() * sizeof(T), cudaMemcpyDeviceToHost));
  require(cudaFree(device));

  uint64_t hashes[3] = {};
  for (size_t i = 0; i < out.size(); ++i) {
    const bool is_edge = i / 2 >= kOrdinaryCases;
    hashes[is_edge] = mix(hashes[is_edge] ^ out[i]);
    hashes[2] = mix(hashes[2] ^ (L::is_nan(out[i]) ? ~uint64_t{0} : out[i]));
  }
  std::printf("%s", name);
  for (const uint64_t hash : hashes) std::printf(" %08" PRIx64, hash >> 32);
  for (size_t i = 0; print_values && i < out.size(); ++i) std::printf(" %" PRIx64, uint64_t{out[i]});
  std::printf("\n");
}

// A call sees the arguments x[0] to x[3] and n, and may leave a second result in `second` or `whole`.
#define CALL(T, name, expression)                               \
  extern "C" __global__ void call_##name(const T* in, T* out) { \
    const int i = blockIdx.x * blockDim.x + threadIdx.x;        \
    const T* x = in + 4 * i;                                    \
    [[maybe_unused]] const int n = i % 61 - 30;                 \
    T second = 0;                                               \
    int whole = 0;                                              \
    out[2 * i] = T(expression);                                 \
    out[2 * i + 1] = whole != 0 ? T(whole) : second;            \
  }                                                             \
  const bool listed_##name = (calls.push_back([] { run(#name, call_##name); }), true);

std::vector<void (*)()> calls;

// clang-format off
#define BOTH(name, ...) CALL(float, name##f, name##f(__VA_ARGS__)) CALL(double, name, name(__VA_ARGS__))
#define ONE(name) BOTH(name, x[0])
#define TWO(name) BOTH(name, x[0], x[1])
#define PAIR(T, name) CALL(T, name, ([&] { T first; name(x[0], &first, &second); return first; }()))
#define TEST(name) CALL(float, name##f, name(x[0])) CALL(double, name, name(x[0]))
#define INTRINSIC(T, name, ...) CALL(T, name, name(__VA_ARGS__))
#define ROUNDED(T, name, ...)                                               \
  INTRINSIC(T, name##_rn, __VA_ARGS__) INTRINSIC(T, name##_rz, __VA_ARGS__) \
  INTRINSIC(T, name##_rd, __VA_ARGS__) INTRINSIC(T, name##_ru, __VA_ARGS__)

ONE(acos) ONE(acosh) ONE(asin) ONE(asinh) ONE(atan) ONE(atanh) ONE(cbrt) ONE(ceil) ONE(cos) ONE(cosh)
ONE(cospi) ONE(cyl_bessel_i0) ONE(cyl_bessel_i1) ONE(erf) ONE(erfc) ONE(erfcinv) ONE(erfcx) ONE(erfinv)
ONE(exp) ONE(exp10) ONE(exp2) ONE(expm1) ONE(fabs) ONE(floor) ONE(ilogb) ONE(j0) ONE(j1) ONE(lgamma)
ONE(llrint) ONE(llround) ONE(log) ONE(log10) ONE(log1p) ONE(log2) ONE(logb) ONE(lrint) ONE(lround)
ONE(nearbyint) ONE(normcdf) ONE(normcdfinv) ONE(rcbrt) ONE(rint) ONE(round) ONE(rsqrt) ONE(sin) ONE(sinh)
ONE(sinpi) ONE(sqrt) ONE(tan) ONE(tanh) ONE(tgamma) ONE(trunc) ONE(y0) ONE(y1)
TWO(atan2) TWO(copysign) TWO(fdim) TWO(fmax) TWO(fmin) TWO(fmod) TWO(hypot) TWO(nextafter) TWO(pow)
TWO(remainder) TWO(rhypot)
BOTH(fma, x[0], x[1], x[2]) BOTH(norm3d, x[0], x[1], x[2]) BOTH(rnorm3d, x[0], x[1], x[2])
BOTH(norm4d, x[0], x[1], x[2], x[3]) BOTH(rnorm4d, x[0], x[1], x[2], x[3])
BOTH(norm, 1 + i % 4, x) BOTH(rnorm, 1 + i % 4, x)
BOTH(ldexp, x[0], n * n * n) BOTH(scalbn, x[0], n * 9) BOTH(scalbln, x[0], n * 40L)
BOTH(jn, i % 9 - 1, x[0]) BOTH(yn, i % 9 - 1, x[0])
BOTH(frexp, x[0], &whole) BOTH(modf, x[0], &second) BOTH(remquo, x[0], x[1], &whole)
PAIR(float, sincosf) PAIR(double, sincos) PAIR(float, sincospif) PAIR(double, sincospi) PAIR(float, __sincosf)
TEST(isfinite) TEST(isinf) TEST(isnan) TEST(signbit)
CALL(float, nanf, x[0] < 0 ? nanf("") : x[0]) CALL(double, nan, x[0] < 0 ? nan("") : x[0])
CALL(float, powif, pow(x[0], n)) CALL(double, powi, pow(x[0], n))
INTRINSIC(float, __cosf, x[0]) INTRINSIC(float, __exp10f, x[0]) INTRINSIC(float, __expf, x[0])
INTRINSIC(float, __log10f, x[0]) INTRINSIC(float, __log2f, x[0]) INTRINSIC(float, __logf, x[0])
INTRINSIC(float, __sinf, x[0]) INTRINSIC(float, __tanf, x[0]) INTRINSIC(float, __tanhf, x[0])
INTRINSIC(float, __saturatef, x[0]) INTRINSIC(float, __frsqrt_rn, x[0]) INTRINSIC(float, __powf, x[0], x[1])
INTRINSIC(float, __fdividef, x[0], x[1]) INTRINSIC(float, fdividef, x[0], x[1])
ROUNDED(float, __fadd, x[0], x[1]) ROUNDED(float, __fsub, x[0], x[1]) ROUNDED(float, __fmul, x[0], x[1])
ROUNDED(float, __fdiv, x[0], x[1]) ROUNDED(float, __frcp, x[0]) ROUNDED(float, __fsqrt, x[0])
ROUNDED(float, __fmaf, x[0], x[1], x[2]) ROUNDED(float, __fmaf_ieee, x[0], x[1], x[2])
ROUNDED(double, __dadd, x[0], x[1]) ROUNDED(double, __dsub, x[0], x[1]) ROUNDED(double, __dmul, x[0], x[1])
ROUNDED(double, __ddiv, x[0], x[1]) ROUNDED(double, __drcp, x[0]) ROUNDED(double, __dsqrt, x[0])
ROUNDED(double, __fma, x[0], x[1], x[2])

int main(int argc, char** argv) {
  // clang-format on
  chosen.insert(argv + 1, argv + argc);
  print_values = chosen.erase("--values") != 0;
  for (const auto call : calls) call();
}
