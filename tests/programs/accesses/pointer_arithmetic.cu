// Addresses that are in bounds, however they were come by.
#include "../device_array.h"

__global__ void from_the_end(const int* end, int* out) { out[threadIdx.x] = end[-1 - int(threadIdx.x)]; }

__global__ void one_based(const int* before_start, int* out) {
  out[threadIdx.x] += before_start[threadIdx.x + 1];
}

__global__ void ping_pong(int* a, int* b, int rounds) {
  for (int i = 0; i < rounds; ++i) {
    b[threadIdx.x] = a[threadIdx.x] + 1;
    int* swapped = a;
    a = b;
    b = swapped;
  }
}

__global__ void same_place(const int* in, const int* in_end, int* out) {
  for (const int* p = in + threadIdx.x; p < in_end; p += blockDim.x) out[p - in] += *p;
}

__global__ void either_tile(int* out) {
  __shared__ int even[16], odd[16];
  int* tile = threadIdx.x % 2 ? odd : even;
  tile[threadIdx.x / 2] = 1;
  __syncthreads();
  out[threadIdx.x] += even[threadIdx.x / 2] + odd[threadIdx.x / 2];
}

int main() {
  DeviceArray<int> in(32, 1), out(32, 0), spare(32, 0);
  from_the_end<<<1, 32>>>(in + 32, out);
  one_based<<<1, 32>>>(in - 1, out);
  ping_pong<<<1, 32>>>(out, spare, 6);
  same_place<<<1, 8>>>(in, in + 32, out);
  either_tile<<<1, 32>>>(out);
  return verdict(out.read()[31] == 11);
}
