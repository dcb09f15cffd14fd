// expect: out-of-bounds
// says: the address comes of the number 40, which is loaded here from element 2 (byte 8)
// says: read of 16 bytes at element 160 (byte 640)
#include "../device_array.h"

__global__ void gather(const float* table, const int* rows, float4* out) {
  const int row = rows[threadIdx.x];                               // CAUSE
  out[threadIdx.x] = reinterpret_cast<const float4*>(table)[row];  // FAULT
}

int main() {
  DeviceArray<float> table(128, 1);
#ifdef FIXED
  DeviceArray<int> rows{0, 31, 4};
#else
  DeviceArray<int> rows{0, 31, 40};
#endif
  DeviceArray<float4> out(3, {});
  gather<<<1, 3>>>(table, rows, out);
  return verdict(true);
}
