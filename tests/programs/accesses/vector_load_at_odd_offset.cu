// expect: misaligned
// says: not aligned to 16 bytes
#include "../device_array.h"

__global__ void copy_four(const float* in, float4* out) {
  out[threadIdx.x] = reinterpret_cast<const float4*>(in)[threadIdx.x];  // FAULT
}

int main() {
  DeviceArray<float> in(64, 1.0f);
  DeviceArray<float4> out(8, float4{});
#ifdef FIXED
  copy_four<<<1, 8>>>(in + 4, out);
  return verdict(true);
#else
  copy_four<<<1, 8>>>(in + 1, out);
  return cudaDeviceSynchronize() != cudaErrorMisalignedAddress;
#endif
}
