// CUB's device-wide algorithms on sizes that leave tiles partly full. They read and shuffle items that
// were never written, and none of that may raise a finding.
#include <algorithm>
#include <cub/cub.cuh>
#include <numeric>
#include <random>

#include "../device_array.h"
#include "../runtime/require.h"
#include "digest.h"

// CUB is asked twice: for the size of its scratch space, which it gets unwritten, and then for the work.
template <class Call>
void with_scratch(Call call) {
  size_t bytes = 0;
  OK(call(nullptr, bytes));
  void* scratch = nullptr;
  OK(cudaMalloc(&scratch, bytes));
  OK(call(scratch, bytes));
  OK(cudaFree(scratch));
}
#define RUN(algorithm, ...) \
  with_scratch([&](void* scratch, size_t& bytes) { return cub::algorithm(scratch, bytes, __VA_ARGS__); })

struct IsOdd {
  __host__ __device__ bool operator()(int x) const { return x % 2 != 0; }
};

void check(int n) {
  std::mt19937 random(n);
  std::vector<int> numbers(n);
  for (int& number : numbers) number = random() % 100;
  const std::vector<float> reals(numbers.begin(), numbers.end());
  std::vector<int> sorted = numbers;
  std::sort(sorted.begin(), sorted.end());

  const DeviceArray<int> ints(numbers), int_results(n, 0), int_extras(n + 16, 0), count(1, 0);
  const DeviceArray<float> floats(reals), float_results(n, 0.0f);
  int *in = ints, *out = int_results, *extra = int_extras, *counted = count;
  float *float_in = floats, *float_out = float_results;

  RUN(DeviceRadixSort::SortPairs, float_in, float_out, in, out, n);
  REQUIRE(int_results.read() == sorted);
  RUN(DeviceRunLengthEncode::Encode, out, extra, float_out, counted, n);
  REQUIRE(count.read()[0] == std::unique(sorted.begin(), sorted.end()) - sorted.begin());

  RUN(DeviceScan::InclusiveSum, float_in, float_out, n);
  REQUIRE(float_results.read().back() == std::accumulate(reals.begin(), reals.end(), 0.0f));
  RUN(DeviceReduce::Min, float_in, float_out, n);
  REQUIRE(float_results.read()[0] == sorted[0]);
  RUN(DeviceSelect::If, in, out, counted, n, IsOdd());
  REQUIRE(count.read()[0] == std::count_if(numbers.begin(), numbers.end(), IsOdd()));
  RUN(DeviceHistogram::HistogramEven, float_in, extra, 11, 0.0f, 100.0f, n);
  REQUIRE(int_extras.read()[0] ==
          std::count_if(numbers.begin(), numbers.end(), [](int x) { return x < 10; }));
  RUN(DeviceMergeSort::SortKeys, float_in, n, cuda::std::greater<float>());
  REQUIRE(floats.read().back() == sorted[0]);
}

// Results that have a device's very bits. A scan of floats over many tiles has none: it depends on timing.
void record(int n) {
  const std::vector<float> reals = rough_floats(n);
  const DeviceArray<float> floats(reals), float_results(n, 0.0f), total(1, 0.0f);
  const DeviceArray<int> ints(std::vector<int>(reals.begin(), reals.end())), int_results(n, 0), count(1, 0);
  int *in = ints, *out = int_results, *counted = count;
  float *float_in = floats, *float_out = float_results, *sum = total;

  RUN(DeviceReduce::Sum, float_in, sum, n);
  print_digest("sum", total.read());
  RUN(DeviceScan::InclusiveSum, float_in, float_out, std::min(n, 5000));
  print_digest("scan", float_results.read());
  RUN(DeviceSelect::If, in, out, counted, n, IsOdd());
  print_digest("selection", int_results.read());
  RUN(DeviceRadixSort::SortPairs, float_in, float_out, in, out, n);
  print_digest("sorted keys", float_results.read());
  print_digest("sorted values", int_results.read());
}

int main() {
  for (const int n : {1000, 100'003}) record(n);
  for (const int n : {1, 77, 5003, 40'001}) check(n);
}
