// Each scene makes a NaN or an infinity that the same C++ does not make on a CPU. advice_test.py edits this
// text as bisect advises. The exit status says whether the results are the host's.
#include <cmath>
#include <string>

template <class T>
__global__ void determinant(const T* in, T* out) {
  const T a = in[threadIdx.x], b = in[threadIdx.x + 1], c = in[threadIdx.x + 32], d = in[threadIdx.x + 33];
  out[threadIdx.x] = sqrt(a * b - c * d);  // DETERMINANT
}

__global__ void power(const float* in, float* out, float exponent) {
  const float x = in[threadIdx.x];
  out[threadIdx.x] = powf(x, exponent);  // POWER
}

__global__ void constant_powers(const float* in, float* out) {
  const float x = in[threadIdx.x];
  out[threadIdx.x] = __powf(x, 2) + __powf(x, 3);  // CONSTANT_POWERS
}

__global__ void ratio(const float* in, float* out) {
  const float x = in[threadIdx.x];
  out[threadIdx.x] = x * x / (x * in[threadIdx.x + 32]);  // RATIO
}

__global__ void reciprocal(const float* in, float* out) {
  const float x = in[threadIdx.x];
  out[threadIdx.x] = 1 / __fdividef(x, 2 * x);  // RECIPROCAL
}

constexpr int kThreads = 31;

template <class T, class Input, class Launch, class Expected>
int check(Input input, Launch launch, Expected expected) {
  T *in, *out;
  cudaMallocManaged(&in, 64 * sizeof(T));
  cudaMallocManaged(&out, kThreads * sizeof(T));
  for (int i = 0; i < 64; ++i) in[i] = input(i % 32);
  launch(in, out);
  cudaDeviceSynchronize();
  int wrong = 0;
  for (int i = 0; i < kThreads; ++i)
    wrong += !(std::abs(out[i] - expected(in[i])) <= 1e-3 * (1 + std::abs(expected(in[i]))));
  return wrong != 0 ? 3 : 0;
}

int main(int, char** words) {
  const std::string scene = words[1];
  const auto thirds = [](int i) { return 1 + i / 3.0; };
  const auto around_zero = [](int i) { return (i - 16) / 4.0f; };
  const auto zero = [](double) { return 0.0; };
  if (scene == "floats")
    return check<float>(
        thirds, [](auto... to) { determinant<<<1, kThreads>>>(to...); }, zero);
  if (scene == "doubles")
    return check<double>(
        thirds, [](auto... to) { determinant<<<1, kThreads>>>(to...); }, zero);
  if (scene == "power") {
    const float y = std::stof(words[2]);
    return check<float>(
        around_zero, [&](auto... to) { power<<<1, kThreads>>>(to..., y); },
        [&](double x) { return std::pow(x, y); });
  }
  if (scene == "constant_powers")
    return check<float>(
        around_zero, [](auto... to) { constant_powers<<<1, kThreads>>>(to...); },
        [](double x) { return x * x + x * x * x; });
  if (scene == "ratio")
    return check<float>([](int i) { return 1e-20f * (1 + i); },
                        [](auto... to) { ratio<<<1, kThreads>>>(to...); }, [](double) { return 1.0; });
  return check<float>([](int i) { return 5e37f + 1e36f * i; },
                      [](auto... to) { reciprocal<<<1, kThreads>>>(to...); }, [](double) { return 2.0; });
}
