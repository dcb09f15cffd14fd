// Waits for an mbarrier whose phase nobody completes. Its argument names a scene.
#include <cstdio>
#include <cuda/barrier>
#include <map>
#include <string>

#include "../programs/hopper/hopper.h"

constexpr int kTries = 50'000;

__shared__ uint64_t full[2];
__shared__ int flag;

__device__ void prepare() {
  if (threadIdx.x == 0) {
    for (uint64_t& each : full) init(&each, 1);
    flag = 0;
  }
  __syncthreads();
}

__device__ int count_tries(int most) {
  int tries = 0;
  while (tries < most && !try_wait(full, 0)) ++tries;
  return tries;
}

__global__ void gives_up(int* out) {
  prepare();
  const int tries = count_tries(kTries);
  if (threadIdx.x == 0) *out = tries;
}

__global__ void gives_up_twice(int* out) {
  prepare();
#pragma unroll 1
  for (int round = 0; round < 2; ++round) atomicAdd(out, threadIdx.x == 0 ? count_tries(kTries / 2) : 0);
}

__global__ void others_poll(int* out) {
  prepare();
  if (threadIdx.x == 0) {
    *out = count_tries(kTries);
    atomicExch(&flag, 1);
  }
  while (threadIdx.x >= 32 && atomicOr(&flag, 0) == 0) {
  }
}

// Three paths of one warp, each of which could be the one that keeps another from running.
template <int kCounter>
__global__ void lanes_wait(int* out) {
  prepare();
#pragma unroll
  for (int role = 0; role < 3; ++role) {
    if (threadIdx.x != role) continue;
    if (role == kCounter) {
      *out = count_tries(kTries);
      arrive(full);
    } else {
      wait(full, 0);
    }
  }
}

__global__ void block_gives_up(int* out) {
  prepare();
  int tries = 0;
  while (tries < kTries && !__syncthreads_or(count_tries(3) < 3)) ++tries;
  if (threadIdx.x == 0) *out = tries;
}

__global__ void traps(int*) {
  prepare();
  for (int tries = 0; !try_wait(full, 0); ++tries) {
    if (tries == kTries) __trap();
  }
}

__global__ void keeps_statistics(int* out) {
  prepare();
#pragma unroll 1
  for (int round = 0; round < 2; ++round) {
    int tries = 0;
    while (!try_wait(full, round)) ++tries;
    out[threadIdx.x] = tries;
  }
}

__global__ void backs_off(int*) {
  prepare();
  for (unsigned tries = 0; !try_wait(full, 0);) {
    if (++tries > 16) __nanosleep(tries);
  }
}

__global__ void takes_either(int*) {
  prepare();
  for (unsigned tries = 0; !try_wait(full + tries % 2, 0);) ++tries;
}

__global__ void library_barrier(int*) {
#pragma nv_diag_suppress static_var_with_dynamic_init
  __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
  if (threadIdx.x == 0) init(&barrier, blockDim.x + 1);
  __syncthreads();
  barrier.arrive_and_wait();
}

__global__ void gives_up_and_waits(int*) {
  prepare();
  if (count_tries(kTries) == kTries) wait(full + 1, 0);
}

int main(int, char** words) {
  const std::map<std::string, void (*)(int*)> scenes = {{"gives_up", gives_up},
                                                        {"gives_up_twice", gives_up_twice},
                                                        {"others_poll", others_poll},
                                                        {"first_lane", lanes_wait<0>},
                                                        {"last_lane", lanes_wait<2>},
                                                        {"block_gives_up", block_gives_up},
                                                        {"traps", traps},
                                                        {"keeps_statistics", keeps_statistics},
                                                        {"backs_off", backs_off},
                                                        {"takes_either", takes_either},
                                                        {"library_barrier", library_barrier},
                                                        {"gives_up_and_waits", gives_up_and_waits}};
  int* out;
  cudaMalloc(&out, 64 * sizeof *out);
  cudaMemset(out, 0, sizeof *out);
  scenes.at(words[1])<<<1, 64>>>(out);
  int tries = 0;
  const cudaError_t status = cudaMemcpy(&tries, out, sizeof tries, cudaMemcpyDeviceToHost);
  std::printf("%s after %d tries\n", cudaGetErrorName(status), tries);
}
