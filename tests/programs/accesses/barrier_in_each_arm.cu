// expect: barrier
// findings: 1
// says: warning: 32 of the block's 64 threads wait at this barrier
#include "../device_array.h"

__global__ void hand_over(int* out) {
  __shared__ int value;
  if (threadIdx.y == 0) {
    value = 7;
    __syncthreads();  // FAULT
    out[32 + threadIdx.x] = 1;
  } else {
    __syncthreads();  // FAULT
    out[threadIdx.x] = value;
  }
}

int main() {
  DeviceArray<int> out(64, 0);
  hand_over<<<1, dim3(32, 2)>>>(out);
  return verdict(out.read()[0] == 7);
}
