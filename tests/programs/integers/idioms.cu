// What counts on PTX's shifts and conversions, or comes out the same on a CPU.
#include <cuda_fp16.h>

#include "../device_array.h"

__global__ void shifts(unsigned long* out, unsigned __int128* wide) {
  const unsigned n = threadIdx.x;
  const unsigned long a = out[n];
  const auto low = static_cast<unsigned>(a);
  wide[n] = wide[n] << n ^ static_cast<__int128>(wide[n]) >> n;
  out[n] = (a << n % 64 | a >> (64 - n) % 64) + (low << n % 32 | low >> (32 - n % 32)) +
           (n < 32 ? low >> n : 0) + __funnelshift_lc(low, low, n);
}

__global__ void casts(const float* x, int* out, signed char* bytes) {
  const float value = x[threadIdx.x];
  out[threadIdx.x] = __float2int_rn(value) + min(max(static_cast<int>(value), 0), 255) +
                     __half2int_rz(__half(fminf(value, 9)));
  // A block of zeros has the scale 1 / (127 / 0), and its NaNs become bytes of 0 anywhere.
  const float inverse = 127 / fabsf(x[3]);
  bytes[threadIdx.x] = static_cast<signed char>(roundf(x[3] * inverse));
  out[4 + threadIdx.x] = __float_as_int(1 / inverse);
}

int main() {
  DeviceArray<unsigned long> out(128, 0x8123'4567'89ab'cdef);
  DeviceArray<unsigned __int128> wide(128, ~static_cast<unsigned __int128>(77));
  shifts<<<1, 128>>>(out, wide);
  DeviceArray<float> x{1e20f, -7, 3e9f, 0};
  DeviceArray<int> ints(8, 0);
  DeviceArray<signed char> bytes(4, 1);
  casts<<<1, 4>>>(x, ints, bytes);
  return verdict(bytes.read()[0] == 0 && ints.read()[4] == 0);
}
