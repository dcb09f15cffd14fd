// cublasSgemm against OpenBLAS called directly, and the cost of a small call.
#include <cublas_v2.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <vector>

extern "C" void sgemm_(const char*, const char*, const int*, const int*, const int*, const float*,
                       const float*, const int*, const float*, const int*, const float*, float*, const int*);

// The best of five batches.
template <class Call>
double microseconds_each(int calls, Call call) {
  double best = 1e12;
  for (int batch = 0; batch < 5; ++batch) {
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < calls; ++i) call();
    cudaDeviceSynchronize();
    const std::chrono::duration<double, std::micro> spent = std::chrono::steady_clock::now() - start;
    best = std::min(best, spent.count() / calls);
  }
  return best;
}

int main() {
  cublasHandle_t handle;
  cublasCreate(&handle);
  const float one = 1, zero = 0;
  for (const int n : {16, 128, 2048}) {
    const int count = n * n;
    const int calls = std::max(1, 5'000'000 / count);
    std::vector<float> host(3 * count);
    for (int i = 0; i < 2 * count; ++i) host[i] = i % 1021 / 1021.0F;
    float* device;
    cudaMalloc(&device, host.size() * sizeof(float));
    cudaMemcpy(device, host.data(), 2 * count * sizeof(float), cudaMemcpyHostToDevice);
    const auto product = [&] {
      cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, n, n, n, &one, device, n, device + count, n, &zero,
                  device + 2 * count, n);
    };
    const double queued = microseconds_each(calls, product);
    const double awaited = microseconds_each(calls, [&] { product(), cudaDeviceSynchronize(); });
    const double direct = microseconds_each(calls, [&] {
      sgemm_("N", "N", &n, &n, &n, &one, &host[0], &n, &host[count], &n, &zero, &host[2 * count], &n);
    });
    std::printf("%4d^3: %9.1f us, %9.1f us with a wait for each, %9.1f us in OpenBLAS (%.2fx)\n", n, queued,
                awaited, direct, queued / direct);
    cudaFree(device);
  }
  cublasDestroy(handle);
}
