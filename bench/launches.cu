// The cost of an empty launch, and of memory that is never touched.
#include <sys/resource.h>

#include <algorithm>
#include <chrono>
#include <cstdio>

__global__ void nothing() {}

__global__ void touch_ends(char* bytes, size_t count) { bytes[0] = bytes[count - 1] = 1; }

// The best of five batches.
double microseconds_each(bool waits) {
  constexpr int kLaunches = 20'000;
  double best = 1e9;
  for (int batch = 0; batch < 5; ++batch) {
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < kLaunches; ++i) {
      nothing<<<1, 1>>>();
      if (waits) cudaDeviceSynchronize();
    }
    cudaDeviceSynchronize();
    const std::chrono::duration<double, std::micro> spent = std::chrono::steady_clock::now() - start;
    best = std::min(best, spent.count() / kLaunches);
  }
  return best;
}

int main() {
  constexpr size_t kBytes = size_t{40} << 30;
  char* huge = nullptr;
  if (cudaMalloc(&huge, kBytes) != cudaSuccess) return 1;
  touch_ends<<<1, 1>>>(huge, kBytes);
  if (cudaDeviceSynchronize() != cudaSuccess) return 1;
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  std::printf("40 GiB of device memory, touched at both ends: %ld MiB of RAM\n", usage.ru_maxrss >> 10);
  cudaFree(huge);

  std::printf("an empty launch: %.1f microseconds\n", microseconds_each(false));
  std::printf("an empty launch and a wait for it: %.1f microseconds\n", microseconds_each(true));
}
