// expect: out-of-bounds
// nvcc: -G
// says: of the local array 'counts' of tally (16 bytes)
#include "../device_array.h"

__device__ void add_one(int* counts, int at) {
  ++counts[at];  // FAULT
}

__device__ int sum_backwards(const int* begin, const int* end) {
  int sum = 0;
  while (end != begin) sum += *--end;
  return sum;
}

__global__ void tally(const int* digits, int* out) {
  int counts[4] = {};
  int weights[2][2] = {{1, 2}, {3, 4}};
  add_one(counts, digits[0]);
  for (const int count : counts) out[0] += count * weights[1][digits[1]];
  out[1] = sum_backwards(counts, counts + 4) + sum_backwards(weights[0], weights[0] + 2);
}

int main() {
#ifdef FIXED
  DeviceArray<int> digits{3, 1};
#else
  DeviceArray<int> digits{4, 1};
#endif
  DeviceArray<int> out(2, 0);
  tally<<<1, 1>>>(digits, out);
  return verdict(out.read() == std::vector{4, 4});
}
