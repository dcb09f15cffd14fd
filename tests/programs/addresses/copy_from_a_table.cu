// expect: out-of-bounds
// says: the address comes of the number 40, which is loaded here from element 2 (byte 8)
#include "../hopper/hopper.h"

__global__ void gather(const float4* table, const int* rows, float4* out) {
  __shared__ float4 staged[3];
  const int row = rows[threadIdx.x];  // CAUSE
  const uint32_t to = shared(&staged[threadIdx.x]);
  PTX("cp.async.cg.shared.global [%0], [%1], 16;" : : "r"(to), "l"(&table[row]));  // FAULT
  PTX("cp.async.wait_all;" : :);
  out[threadIdx.x] = staged[threadIdx.x];
}

int main() {
  DeviceArray<float4> table(32, {}), out(3, {});
#ifdef FIXED
  DeviceArray<int> rows{0, 31, 4};
#else
  DeviceArray<int> rows{0, 31, 40};
#endif
  gather<<<1, 3>>>(table, rows, out);
  return verdict(true);
}
