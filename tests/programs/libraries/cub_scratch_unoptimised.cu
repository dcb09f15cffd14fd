// nvcc: -G
// CUB's last tile publishes a sum that includes its spare items, which no later tile reads.
#include <cub/device/device_run_length_encode.cuh>

#include "../device_array.h"

int main() {
  const int n = 5003;
  std::vector<int> values(n);
  for (int i = 0; i < n; ++i) values[i] = i / 50;
  const DeviceArray<int> sorted(values), unique(n, 0), runs(1, 0);
  const DeviceArray<float> lengths(n, 0.0f);
  size_t bytes = 0;
  const auto encode = [&](void* scratch) {
    cub::DeviceRunLengthEncode::Encode(scratch, bytes, +sorted, +unique, +lengths, +runs, n);
  };
  encode(nullptr);
  encode(DeviceArray<char>(bytes, 0));
  return verdict(runs.read()[0] == 101 && lengths.read()[100] == 3);
}
