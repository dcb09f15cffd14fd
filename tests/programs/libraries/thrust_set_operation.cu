// Thrust compares keys past the end of a partial tile, which were never set, and ignores the outcome.
#include <thrust/device_vector.h>
#include <thrust/sequence.h>
#include <thrust/set_operations.h>

int main() {
  thrust::device_vector<int> evens(50), thirds(50), common(50);
  thrust::sequence(evens.begin(), evens.end(), 0, 2);
  thrust::sequence(thirds.begin(), thirds.end(), 0, 3);
  const auto end =
      thrust::set_intersection(evens.begin(), evens.end(), thirds.begin(), thirds.end(), common.begin());
  return end - common.begin() == 17 && common[16] == 96 ? 0 : 1;
}
