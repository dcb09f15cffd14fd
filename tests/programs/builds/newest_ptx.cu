// The only PTX is for a later GPU, and has that one's wide loads and stores. CUB picks its tuning by it.
// nvcc: -arch=sm_100
// ptxemu: --gpu h100
// says: ptxemu runs the PTX for compute_100
#include <algorithm>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <numeric>

#include "../device_array.h"

__global__ void reverse_eights(const int* in, int* out) {
  const int at = (blockIdx.x * blockDim.x + threadIdx.x) * 8;
  int x[8];
  long long y[4];
  asm("ld.global.v8.b32 {%0, %1, %2, %3, %4, %5, %6, %7}, [%8];"
      : "=r"(x[0]), "=r"(x[1]), "=r"(x[2]), "=r"(x[3]), "=r"(x[4]), "=r"(x[5]), "=r"(x[6]), "=r"(x[7])
      : "l"(in + at));
  for (int i = 0; i < 4; ++i) y[i] = static_cast<long long>(x[6 - 2 * i]) << 32 | x[7 - 2 * i];
  asm volatile("st.global.v4.b64 [%0], {%1, %2, %3, %4};" ::"l"(out + at), "l"(y[0]), "l"(y[1]), "l"(y[2]),
               "l"(y[3]));
}

int main() {
  constexpr int kCount = 40 * 64 * 8;
  std::vector<int> values(kCount);
  for (int i = 0; i < kCount; ++i) values[i] = i * 7919 % 1009;
  const DeviceArray<int> in(values), reversed(kCount, 0), scanned(kCount, 0), sum{0};
  const DeviceArray<char> scratch(1 << 16, 0);
  size_t bytes = 1 << 16;
  reverse_eights<<<40, 64>>>(in, reversed);
  cub::DeviceScan::InclusiveSum(scratch, bytes, static_cast<int*>(reversed), static_cast<int*>(scanned),
                                kCount);
  cub::DeviceReduce::Sum(scratch, bytes, static_cast<int*>(in), static_cast<int*>(sum), kCount);

  for (int i = 0; i < kCount; i += 8) std::reverse(&values[i], &values[i] + 8);
  std::inclusive_scan(values.begin(), values.end(), values.begin());
  return verdict(scanned.read() == values && sum.read()[0] == values.back());
}
