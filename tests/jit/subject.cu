// Sums for long enough to be compiled in the middle of its loop, and looks for children that it did not
// start.
#include <sys/wait.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>

__global__ void sum(unsigned* totals, unsigned turns) {
  unsigned total = 0;
  for (unsigned i = threadIdx.x; i < turns; ++i) total += i % 3 == 0 ? i ^ total >> 7 : 1;
  totals[threadIdx.x] = total;
}

volatile std::sig_atomic_t signals = 0;

int main(int, char** argv) {
  std::signal(SIGCHLD, [](int) { signals = 1; });
  const unsigned turns = std::atoi(argv[1]);
  unsigned* totals = nullptr;
  cudaMallocManaged(&totals, 32 * sizeof(unsigned));
  sum<<<1, 32>>>(totals, turns);
  if (cudaDeviceSynchronize() != cudaSuccess) return 3;
  for (unsigned thread = 0; thread < 32; ++thread) {
    unsigned total = 0;
    for (unsigned i = thread; i < turns; ++i) total += i % 3 == 0 ? i ^ total >> 7 : 1;
    if (totals[thread] != total) return 4;
  }
  return signals == 0 && waitpid(-1, nullptr, WNOHANG | __WALL) < 0 ? 0 : 5;
}
