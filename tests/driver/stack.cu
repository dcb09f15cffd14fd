// How deep a thread gets before its stack overflows. Each case runs in a process of its own, since a fault is
// sticky. With an argument, only that case runs.
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <functional>
#include <vector>

using Depth = volatile int*;

template <int kWords>
__device__ __noinline__ int descend(int level, int last, Depth depth) {
  volatile int words[kWords];
  for (int i = 0; i < kWords; ++i) words[i] = level;
  *depth = words[level % kWords];
  __threadfence_system();
  return (level < last ? descend<kWords>(level + 1, last, depth) : 0) + words[last % kWords];  // OVERFLOW
}

template <int kWords, int kOwnWords>
__global__ void recurse(int last, Depth depth) {
  volatile int own[kOwnWords];
  own[last % kOwnWords] = 1;
  depth[1] = descend<kWords>(1, last, depth) + own[last % kOwnWords];
}

// The deepest call leaves its array alone.
__device__ __noinline__ int sparing(int left, Depth depth) {
  if (left == 0) return 1;
  volatile int words[150];
  for (int i = 0; i < 150; ++i) words[i] = left;
  return sparing(left - 1, depth) + words[*depth];
}

__global__ void spare(int calls, Depth depth) { *depth = sparing(calls - 1, depth); }

__device__ __noinline__ int pong(int level, Depth depth);
__device__ int (*volatile next)(int, Depth) = pong;

__device__ __noinline__ int ping(int level, Depth depth) {
  *depth = level;
  __threadfence_system();
  return level < 100000 ? next(level + 1, depth) * level + 1 : 0;
}

__device__ __noinline__ int pong(int level, Depth depth) { return ping(level, depth) * level + 1; }

__global__ void bounce(Depth depth) { depth[1] = ping(1, depth); }

__device__ __noinline__ int borrow(int bytes) {
  volatile char* block = static_cast<char*>(alloca(bytes));
  block[0] = 1;
  return block[0];
}

// Each lane has a stack of its own, and a call gives back what it took.
__global__ void take_turns(int bytes, Depth depth) {
  for (int lane = 0; lane < 4; ++lane) {
    if (threadIdx.x != lane) continue;
    volatile char* block = static_cast<char*>(alloca(bytes));
    block[0] = borrow(bytes) + borrow(bytes);
    *depth = block[0];
  }
}

template <int kBytes>
__global__ void fixed(int at, Depth depth) {
  volatile char own[kBytes];
  own[at] = 1;
  *depth = own[at];
}

void limit(size_t bytes) { cudaDeviceSetLimit(cudaLimitStackSize, bytes); }

void in_graph(Depth depth) {
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  cudaStreamBeginCapture(cudaStreamPerThread, cudaStreamCaptureModeGlobal);
  recurse<16, 8><<<1, 1, 0, cudaStreamPerThread>>>(30, depth);
  cudaStreamEndCapture(cudaStreamPerThread, &graph);
  limit(8192);
  cudaGraphInstantiate(&executable, graph);
  cudaGraphLaunch(executable, nullptr);
}

#ifdef CHILDREN
template <int kBytes>
__global__ void filled(int at, Depth depth) {
  volatile char own[kBytes];
  for (int i = 0; i < kBytes; ++i) own[i] = 1;
  *depth = own[at];
}

__device__ void note_error(Depth depth) {
  if (const cudaError_t error = cudaGetLastError()) *depth = -error;
}

template <int kChildWords, int kOwnBytes = 1>
__global__ void launch_recurse(int last, Depth depth) {
  volatile char own[kOwnBytes];
  own[last % kOwnBytes] = 0;
  recurse<16, kChildWords><<<1, 1>>>(last + own[last % kOwnBytes], depth);
  note_error(depth);
}

template <int kBytes>
__global__ void launch_filled(int generations, Depth depth) {
  if (generations > 1) launch_filled<kBytes><<<1, 1>>>(generations - 1, depth);
  if (generations == 1) filled<kBytes><<<1, 1>>>(0, depth);
  note_error(depth);
}

__global__ void recurse_and_launch(int last, Depth depth) {
  if (descend<16>(1, last, depth) == 0) filled<900><<<1, 1>>>(0, depth);
}

__device__ void (*listed)(int, Depth) = filled<3000>;

__global__ void launch_listed(Depth depth) {
  listed<<<1, 1>>>(0, depth);
  note_error(depth);
}
#endif

#define CASE(...)                                  \
  {                                                \
#__VA_ARGS__, [](Depth depth) { __VA_ARGS__; } \
  }

const std::vector<std::pair<const char*, std::function<void(Depth)>>> kCases = {
#ifdef CHILDREN
    CASE(launch_recurse<8><<<1, 1>>>(1000, depth)),
    CASE(launch_recurse<8><<<1, 1>>>(4, depth)),
    CASE(limit(10000); launch_recurse<8><<<1, 1>>>(1000, depth)),
    CASE(limit(4096); launch_recurse<500><<<1, 1>>>(1000, depth)),
    CASE(launch_recurse<8, 5000><<<1, 1>>>(1000, depth)),
    CASE(launch_recurse<500><<<1, 1>>>(1, depth)),
    CASE(launch_filled<900><<<1, 1>>>(1, depth)),
    CASE(launch_filled<5000><<<1, 1>>>(1, depth)),
    CASE(launch_filled<5000><<<1, 1>>>(3, depth)),
    CASE(launch_filled<5000><<<1, 1>>>(0, depth)),
    CASE(limit(6000); launch_filled<5000><<<1, 1>>>(1, depth)),
    CASE(launch_listed<<<1, 1>>>(depth)),
    CASE(filled<900><<<1, 1>>>(0, depth)),
    CASE(recurse<16, 8><<<1, 1>>>(1000, depth)),
    CASE(launch_listed<<<1, 1>>>(depth); recurse<16, 8><<<1, 1>>>(1000, depth)),
    CASE(limit(4096); recurse_and_launch<<<1, 1>>>(1000, depth)),
#else
    CASE(recurse<16, 8><<<1, 1>>>(1000, depth)),
    CASE(recurse<16, 8><<<1, 1>>>(6, depth)),
    CASE(limit(10000); recurse<3, 8><<<1, 1>>>(1000, depth)),
    CASE(limit(200000); recurse<2, 8><<<1, 1>>>(100000, depth)),
    CASE(limit(4096); recurse<16, 500><<<1, 1>>>(1000, depth)),
    CASE(recurse<300, 8><<<1, 1>>>(1, depth)),
    CASE(fixed<5000><<<1, 1>>>(0, depth); recurse<16, 8><<<1, 1>>>(1000, depth)),
    CASE(spare<<<1, 1>>>(2, depth)),
    CASE(spare<<<1, 1>>>(3, depth)),
    CASE(bounce<<<1, 1>>>(depth)),
    CASE(take_turns<<<1, 4>>>(400, depth)),
    CASE(take_turns<<<1, 4>>>(600, depth)),
    CASE(fixed<1028><<<1, 1>>>(0, depth)),
    CASE(in_graph(depth)),
#endif
};

void run(size_t index) {
  int* depth = nullptr;
  size_t bytes = 0;
  cudaMallocHost(&depth, 2 * sizeof *depth);
  *depth = 0;
  kCases[index].second(depth);
  cudaError_t status = cudaGetLastError();
  if (status == cudaSuccess) status = cudaDeviceSynchronize();
  std::printf("%s: %s, %d", kCases[index].first, cudaGetErrorName(status), *depth);
  if (cudaDeviceGetLimit(&bytes, cudaLimitStackSize) == cudaSuccess) std::printf(", limit %zu", bytes);
  std::printf("\n");
}

int main(int count, char** words) {
  if (count > 1) return run(std::atoi(words[1])), 0;
  for (size_t index = 0; index < kCases.size(); ++index) {
    if (fork() == 0) return run(index), 0;
    wait(nullptr);
  }
}
