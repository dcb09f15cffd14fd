// The registers and shared memory of kernels that a kernel launches, or asks about.
// refusals: deliberate
// nvcc: -rdc=true -lcuda
#include "hungry.h"
#include "show.h"

using Kernel = void (*)(int);

__managed__ int answers[2];

__global__ void __launch_bounds__(128) bounded(int) { atomicAdd(&threads_run, 1); }

__global__ void many_barriers(int) {
  asm volatile("bar.sync 15, 32;");
  atomicAdd(&threads_run, 1);
}

__global__ void sharing(int at) {
  __shared__ volatile int words[3000];
  words[at + threadIdx.x] = atomicAdd(&threads_run, 1);
}

#define KERNELS hungry<1>, hungry<60>, hungry<110>, hungry<200>, bounded, many_barriers, sharing

__device__ Kernel kernels[] = {KERNELS};
const Kernel kStubs[] = {KERNELS};

__global__ void launch(int kernel, int threads, int bytes) {
  kernels[kernel]<<<1, threads, bytes>>>(0);
  answers[0] = cudaGetLastError();
}

__global__ void launch_by_buffer(int threads) {
  int* rounds = static_cast<int*>(cudaGetParameterBuffer(4, 4));
  *rounds = 0;
  answers[0] = cudaLaunchDevice(reinterpret_cast<void*>(hungry<110>), rounds, 1, threads, 0, nullptr);
  answers[1] = cudaGetLastError();
}

__global__ void ask(int kernel, int threads, int bytes) {
  answers[1] = -7;
  answers[0] = cudaOccupancyMaxActiveBlocksPerMultiprocessor(&answers[1], kernels[kernel], threads, bytes);
}

__global__ void describe_error() {
  printf("%s: %s\n", cudaGetErrorName(cudaErrorLaunchOutOfResources),
         cudaGetErrorString(cudaErrorLaunchOutOfResources));
}

// The launch's error and how many threads ran, and then the question's error and how many blocks fit.
void try_block(int kernel, int threads, int bytes) {
  launch<<<1, 1>>>(kernel, threads, bytes);
  const int run = take_threads_run();
  std::printf("kernel %d, %d threads, %d bytes: %d %d", kernel, threads, bytes, answers[0], run);
  ask<<<1, 1>>>(kernel, threads, bytes);
  cudaDeviceSynchronize();
  std::printf(", %d %d\n", answers[0], answers[1]);
}

void try_shared_memory() {
  for (const int kernel : {0, 6}) {
    for (const int bytes : {1, 6200, 10'000, 20'000, 37'152, 37'156, 49'148, 49'152, 100'000, 240'000})
      try_block(kernel, 64, bytes);
  }
}

int main() {
  std::setvbuf(stdout, nullptr, _IONBF, 0);
  for (int kernel = 0; kernel < 7; ++kernel) {
    for (const int threads : {0, 1, 32, 100, 256, 257, 512, 513, 800, 1024, 1025})
      if (kernel != 5 || threads % 32 == 0) try_block(kernel, threads, 0);
  }
  for (const int threads : {512, 1024}) {
    launch_by_buffer<<<1, 1>>>(threads);
    VALUE(take_threads_run());
    std::printf("by a buffer: %d %d\n", answers[0], answers[1]);
  }
  describe_error<<<1, 1>>>();
  try_shared_memory();
  for (const Kernel stub : kStubs)
    cudaFuncSetAttribute(stub, cudaFuncAttributePreferredSharedMemoryCarveout, 10);
  std::printf("with a small carveout\n");
  try_shared_memory();
  for (const Kernel stub : kStubs)
    cudaFuncSetAttribute(stub, cudaFuncAttributeMaxDynamicSharedMemorySize, 120'000);
  std::printf("with more shared memory allowed\n");
  try_shared_memory();
  SHOW(cudaDeviceSynchronize());
}
