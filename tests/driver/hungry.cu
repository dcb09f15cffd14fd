// Launches a block of as many threads as the argument says, of a kernel that needs over 100 registers.
#include <cstdio>
#include <cstdlib>

__device__ int architecture;

__global__ void hungry(int rounds) {
  __shared__ volatile int word;
#ifdef __CUDA_ARCH__
  if (threadIdx.x == 0) architecture = __CUDA_ARCH__;
#endif
  if (rounds == 0) return;
  int kept[110];
#pragma unroll
  for (int i = 0; i < 110; ++i) kept[i] = word;
#pragma unroll
  for (int i = 110; i-- > 0;) word = kept[i];
}

int main(int, char** words) {
  const int threads = std::atoi(words[1]);
  hungry<<<1, threads>>>(0);
  if (threads <= 256) return 0;
  cudaFuncAttributes it{};
  int compiled_for = 0;
  cudaFuncGetAttributes(&it, hungry);
  cudaMemcpyFromSymbol(&compiled_for, architecture, sizeof compiled_for);
  std::printf("%d threads at most, ptxVersion %d, compiled for %d\n", it.maxThreadsPerBlock, it.ptxVersion,
              compiled_for);
}
