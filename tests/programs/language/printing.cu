// expect: trap
// says: thread: [1,0,0] Assertion `threadIdx.x == 0` failed.
#include <cassert>
#include <cstdio>

__global__ void formats(const char* nothing) {
  printf("%d %5i|%-5d|%05d %+d %u %x %#X %o\n", -1, 2, 3, 4, 5, -1, 255, 255, 8);
  printf("%hd %ld %lld %llu %lx\n", short(-2), -3L, 1LL << 40, ~0ULL, 1L << 36);
  printf("%c %f %.2f %10.3e %g %a\n", 'x', 1.5f, 2.345, 1e10, 1e-5, 0.5);
  printf("[%s] [%6s] [%-6s] [%.2s] [%s] 100%%\n", "one", "two", "three", "four", nothing);
  printf("%p %*d\n", reinterpret_cast<void*>(0x1234), 4, 7);
  printf("%d arguments\n", printf("%d %d %d\n", 1, 2, 3));
}

__global__ void lanes() { printf("lane %d\n", threadIdx.x); }

__global__ void check() { assert(threadIdx.x == 0); }  // FAULT

int main() {
  formats<<<1, 1>>>(nullptr);
  lanes<<<1, 3>>>();
  cudaDeviceSynchronize();
  check<<<1, 2>>>();
  std::puts(cudaGetErrorName(cudaDeviceSynchronize()));
}
