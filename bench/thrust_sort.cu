// Sorts random keys with Thrust, and prints how long that took.
#include <thrust/device_vector.h>
#include <thrust/sort.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <random>
#include <vector>

template <class Work>
double seconds(Work work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

int main() {
  std::vector<unsigned> keys(1 << 22);
  std::generate(keys.begin(), keys.end(), std::mt19937());
  thrust::device_vector<unsigned> on_device(keys.begin(), keys.end());
  const double kernel = seconds([&] { thrust::sort(on_device.begin(), on_device.end()); });
  const double native = seconds([&] { std::sort(keys.begin(), keys.end()); });
  std::vector<unsigned> sorted(keys.size());
  thrust::copy(on_device.begin(), on_device.end(), sorted.begin());
  std::printf("thrust::sort %.3f s, std::sort %.3f s\n", kernel, native);
  return sorted == keys ? 0 : 1;
}
