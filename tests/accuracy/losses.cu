// Kernels with one planted loss each, and their mended versions. The first argument names one, and a second
// asks for it mended. Each prints its mean relative error, against the host's long double.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>
#include <mma.h>

#include "subject.h"

constexpr int kRows = 64;

template <bool kMended>
__global__ void variance(const float* x, float* out, int n) {
  const float* row = x + threadIdx.x * n;
  const float shift = kMended ? row[0] : 0;
  float sum = 0, squares = 0;
  for (int i = 0; i < n; ++i) {
    const float value = row[i] - shift;
    sum += value;
    squares += value * value;  // SQUARES
  }
  const float mean = sum / n;
  const float spread = squares / n - mean * mean;  // VARIANCE
  out[threadIdx.x] = 3 * spread;
}

template <bool kMended>
__global__ void roots(const float* b, float* out) {
  const float root = sqrtf(b[threadIdx.x] * b[threadIdx.x] - 4);
  const float twice = kMended ? -4 / (b[threadIdx.x] + root) : root - b[threadIdx.x];  // ROOTS
  out[threadIdx.x] = twice / 2;
}

template <bool kMended>
__global__ void tally(const float* x, float* out, int n) {
  float sum = 1e5f, lost = 0;
  for (int i = 0; i < n; ++i) {
    const float term = x[i] * x[threadIdx.x];
    if (kMended) {
      const float corrected = term - lost;
      const float next = sum + corrected;
      lost = (next - sum) - corrected;
      sum = next;
    } else {
      sum += term;  // TALLY
    }
  }
  out[threadIdx.x] = sum;
}

template <class Sum>
__global__ void dots(const __half* x, __half* out, int n) {
  Sum sum = 0;
  for (int i = 0; i < n; ++i) {
    const Sum term = Sum(x[threadIdx.x * n + i]) * Sum(x[i]);
    sum += term;  // DOTS
  }
  out[threadIdx.x] = sum;
}

template <class Sum>
__global__ void tiles(const __half* x, Sum* out, int n) {
  using namespace nvcuda::wmma;
  fragment<matrix_a, 16, 16, 16, __half, row_major> a;
  fragment<matrix_b, 16, 16, 16, __half, col_major> b;
  fragment<accumulator, 16, 16, 16, Sum> c;
  fill_fragment(c, 0);
  for (int k = 0; k < n; k += 16) {
    load_matrix_sync(a, x + k, n);
    load_matrix_sync(b, x + 16 * n + k, n);
    mma_sync(c, a, b, c);  // TILES
  }
  store_matrix_sync(out, c, 16, mem_row_major);
}

template <bool kMended>
__global__ void waves(const float* x, float* out) {
  const float damping = expf(-x[threadIdx.x] / 4000);
  const float wave = kMended ? sinf(x[threadIdx.x]) : __sinf(x[threadIdx.x]);  // WAVES
  out[threadIdx.x] = damping * wave;
}

// As -ftz=true would compile it.
__device__ __forceinline__ float flushing_product(float a, float b) {
  float product;
  asm("mul.ftz.f32 %0, %1, %2;" : "=f"(product) : "f"(a), "f"(b));  // WEIGHTS
  return product;
}

template <bool kMended>
__global__ void weights(const float* x, float* out) {
  const float a = x[threadIdx.x] * 1e-19f;
  const float joint = flushing_product(kMended ? a * 1e20f : a, a);
  out[threadIdx.x] = joint * (kMended ? 1e10f : 1e30f);
}

template <bool kMended>
__global__ void steps(const float* x, float* out) {
  const float end = x[threadIdx.x];
  const float step = end / 10;
  float count = 0;
  for (float t = 0; kMended ? count < 10 : t < end; t += step) count += 1;  // STEPS
  out[threadIdx.x] = count * end;
}

template <class Stored>
__global__ void keep(const float* x, Stored* kept) {
  const float scaled = x[threadIdx.x] * 0.3f;
  kept[threadIdx.x] = Stored(scaled);  // KEEP
}

template <class Stored>
__global__ void use(const Stored* kept, float* out) {
  out[threadIdx.x] = logf(1 + float(kept[threadIdx.x]));
}

template <class Sum>
__global__ void deposit(const float* x, Sum* total, int n) {
  for (int i = threadIdx.x; i < n; i += blockDim.x) {
    const float mass = x[i] * x[i];
    atomicAdd(total, Sum(mass));  // DEPOSIT
  }
}

template <bool kMended>
__global__ void slopes(const double* x, double* out) {
  const double h = 1e-11;
  const double ahead = exp(x[threadIdx.x] + h);
  const double here = exp(x[threadIdx.x]);
  const double rise = kMended ? here * expm1(h) : ahead - here;  // SLOPES
  out[threadIdx.x] = rise / h;
}

template <bool kMended>
__global__ void quantise(const float* x, __nv_fp8_e4m3* out) {
  const float scaled = x[threadIdx.x] * (kMended ? 100 : 1000);
  out[threadIdx.x] = __nv_fp8_e4m3(scaled);  // QUANTISE
}

template <bool kMended>
__global__ void interest(const float* rate, float* out) {
  const float factor = 1 + rate[threadIdx.x];                               // INTEREST
  const float growth = kMended ? log1pf(rate[threadIdx.x]) : logf(factor);  // LOGARITHM
  out[threadIdx.x] = growth * 365;
}

template <bool kMended>
__global__ void threshold(const float* x, float* out) {
  const float third = x[threadIdx.x] / 3;
  const float rest = x[threadIdx.x] - third;
  const float gap = fabsf(rest - 2 * third);
  out[threadIdx.x] = gap <= (kMended ? 1e-5f : 1e-12f) ? third : 5 * rest;  // THRESHOLD
}

template <bool kMended>
__global__ void phases(const float* x, float* out) {
  const float turns = x[threadIdx.x] * (kMended ? 4096 : 4097.3f);  // PHASES
  out[threadIdx.x] = sinf(turns);
}

template <bool kMended>
__global__ void growth(const float* x, float* out) {
  out[threadIdx.x] = kMended ? expm1f(x[threadIdx.x]) : expf(x[threadIdx.x]) - 1;  // GROWTH
}

template <bool kMended>
__global__ void series(const float* x, float* out) {
  float sum = 1, term = 1;
  for (int i = 1; i < 60; ++i) {
    term *= (kMended ? x[threadIdx.x] : -x[threadIdx.x]) / i;
    sum += term;  // SERIES
  }
  out[threadIdx.x] = kMended ? 1 / sum : sum;
}

template <bool kMended>
__global__ void chop(const float* x, float* out) {
  const float scaled = x[threadIdx.x] * 1.7f;
  const unsigned bits = __float_as_uint(scaled) & (kMended ? ~0U : 0xffff0000);  // CHOP
  out[threadIdx.x] = 1 / (1 + expf(-__uint_as_float(bits)));
}

__global__ void root(const float* x, float* out) { out[threadIdx.x] = sqrtf(x[threadIdx.x] - 1); }

template <bool kMended>
void run(const std::string& name) {
  using Narrow = std::conditional_t<kMended, float, __half>;
  const int n = 2048;
  if (name == "variance") {
    const Array<float> x(kRows * 64, 300, 301), out(kRows);
    variance<kMended><<<1, kRows>>>(x, out, 64);
    out.compare([&](int row) {
      const Exact mean = sum_of(64, [&](int i) { return x[row * 64 + i]; }) / 64;
      return 3 * sum_of(64, [&](int i) { return powl(x[row * 64 + i] - mean, 2); }) / 64;
    });
  } else if (name == "roots") {
    const Array<float> b(kRows, 300, 900), out(kRows);
    roots<kMended><<<1, kRows>>>(b, out);
    out.compare([&](int i) { return -2 / (b[i] + sqrtl(b[i] * b[i] - 4)); });
  } else if (name == "tally") {
    const Array<float> x(4 * n, 0.01, 0.06), out(kRows);
    tally<kMended><<<1, kRows>>>(x, out, 4 * n);
    out.compare([&](int row) { return 1e5L + sum_of(4 * n, [&](int i) { return x[i] * x[row]; }); });
  } else if (name == "dots") {
    const Array<__half> x(kRows * 256, -1, 1), out(kRows);
    dots<Narrow><<<1, kRows>>>(x, out, 256);
    out.compare([&](int row) { return sum_of(256, [&](int i) { return x[row * 256 + i] * x[i]; }); });
  } else if (name == "tiles") {
    const Array<__half> x(32 * n, -1, 1);
    const Array<Narrow> out(256);
    tiles<Narrow><<<1, 32>>>(x, out, n);
    out.compare([&](int at) {
      return sum_of(n, [&](int i) { return x[at / 16 * n + i] * x[(16 + at % 16) * n + i]; });
    });
  } else if (name == "waves") {
    const Array<float> x(kRows, 1000, 4000), out(kRows);
    waves<kMended><<<1, kRows>>>(x, out);
    out.compare([&](int i) { return expl(-x[i] / 4000) * sinl(x[i]); });
  } else if (name == "weights") {
    const Array<float> x(kRows, 0.5, 2), out(kRows);
    weights<kMended><<<1, kRows>>>(x, out);
    out.compare([&](int i) { return powl(x[i] * 1e-19f, 2) * (kMended ? Exact{1e20f} * 1e10f : 1e30f); });
  } else if (name == "steps") {
    const Array<float> x(kRows, 1, 2), out(kRows);
    steps<kMended><<<1, kRows>>>(x, out);
    out.compare([&](int i) { return 10 * x[i]; });
  } else if (name == "keep") {
    using Stored = std::conditional_t<kMended, float, __nv_bfloat16>;
    const Array<float> x(kRows, 1, 9), out(kRows);
    const Array<Stored> kept(kRows);
    keep<Stored><<<1, kRows>>>(x, kept);
    use<Stored><<<1, kRows>>>(kept, out);
    out.compare([&](int i) { return logl(1 + x[i] * 0.3f); });
  } else if (name == "deposit") {
    const Array<float> x(4 * n, 0.1, 1);
    const Array<Narrow> total(1);
    deposit<Narrow><<<1, kRows>>>(x, total, 4 * n);
    total.compare([&](int) { return sum_of(4 * n, [&](int i) { return x[i] * x[i]; }); });
  } else if (name == "slopes") {
    const Array<double> x(kRows, -3, 3), out(kRows);
    slopes<kMended><<<1, kRows>>>(x, out);
    out.compare([&](int i) { return expl(x[i]) * expm1l(1e-11) / 1e-11; });
  } else if (name == "quantise") {
    const Array<float> x(kRows, 0.1, 2);
    const Array<__nv_fp8_e4m3> out(kRows);
    quantise<kMended><<<1, kRows>>>(x, out);
    out.compare([&](int i) { return x[i] * (kMended ? 100 : 1000); });
  } else if (name == "interest") {
    const Array<float> rate(kRows, 1e-6, 1e-5), out(kRows);
    interest<kMended><<<1, kRows>>>(rate, out);
    out.compare([&](int i) { return log1pl(rate[i]) * 365; });
  } else if (name == "phases") {
    const Array<float> x(kRows, 1, 2), out(kRows);
    phases<kMended><<<1, kRows>>>(x, out);
    out.compare([&](int i) { return sinl(x[i] * (kMended ? 4096 : 4097.3f)); });
  } else if (name == "growth") {
    const Array<float> x(kRows, 1e-05, 0.0001), out(kRows);
    growth<kMended><<<1, kRows>>>(x, out);
    out.compare([&](int i) { return expm1l(x[i]); });
  } else if (name == "series") {
    const Array<float> x(kRows, 5, 8), out(kRows);
    series<kMended><<<1, kRows>>>(x, out);
    out.compare([&](int i) { return expl(-x[i]); });
  } else if (name == "chop") {
    const Array<float> x(kRows, -3, 0), out(kRows);
    chop<kMended><<<1, kRows>>>(x, out);
    out.compare([&](int i) { return 1 / (1 + expl(-x[i] * 1.7f)); });
  } else if (name == "root") {
    const Array<float> x(kRows, 0, 0.5), out(kRows);
    root<<<1, kRows>>>(x, out);
  } else if (name == "threshold") {
    const Array<float> x(kRows, 1, 2), out(kRows);
    threshold<kMended><<<1, kRows>>>(x, out);
    out.compare([&](int i) { return x[i] / 3; });
  }
}

int main(int count, char** words) { count > 2 ? run<true>(words[1]) : run<false>(words[1]); }
