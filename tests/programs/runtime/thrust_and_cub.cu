#include <thrust/copy.h>
#include <thrust/device_vector.h>
#include <thrust/reduce.h>
#include <thrust/scan.h>
#include <thrust/sort.h>

#include <algorithm>
#include <numeric>
#include <vector>

#include "../libraries/digest.h"
#include "require.h"

struct IsPositive {
  __device__ bool operator()(float x) const { return x > 0; }
};

int main() {
  std::vector<int> expected(20000), got(expected.size());
  for (size_t i = 0; i < expected.size(); ++i) expected[i] = i * 7919 % 1009;
  thrust::device_vector<int> values(expected.begin(), expected.end());

  REQUIRE(thrust::reduce(values.begin(), values.end()) == std::reduce(expected.begin(), expected.end()));
  thrust::sort(values.begin(), values.end());
  thrust::inclusive_scan(values.begin(), values.end(), values.begin());
  thrust::copy(values.begin(), values.end(), got.begin());

  std::sort(expected.begin(), expected.end());
  std::inclusive_scan(expected.begin(), expected.end(), expected.begin());
  REQUIRE(got == expected);
  print_digest("scan of sorted values", got);

  std::vector<float> reals = rough_floats(100'003);
  const thrust::device_vector<float> all(reals.begin(), reals.end());
  thrust::device_vector<float> positive(all.size());
  std::printf("sum: %a\n", thrust::reduce(all.begin(), all.end()));
  reals.resize(thrust::copy_if(all.begin(), all.end(), positive.begin(), IsPositive()) - positive.begin());
  thrust::copy_n(positive.begin(), reals.size(), reals.begin());
  print_digest("selection", reals);
}
