// expect: trap
// findings: 1
// says: the assertion `i < size` fails
// says: thread (10,0,0)
#include <cassert>

__global__ void check(int size) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  assert(size > 0);
  assert(i < size);  // FAULT
  assert(size % 2 == 0);
}

int main() {
#ifdef FIXED
  check<<<2, 32>>>(64);
#else
  check<<<2, 32>>>(42);  // CAUSE
#endif
  return cudaDeviceSynchronize() != cudaSuccess;
}
