// What the programs of programs.py share. Each runs on the device and on the host, and the two must agree.
// Arguments narrow the run to the seeds that they name.
#pragma once

#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#define BOTH __host__ __device__

using i8 = int8_t;
using u8 = uint8_t;
using i16 = int16_t;
using u16 = uint16_t;
using i32 = int32_t;
using u32 = uint32_t;
using i64 = int64_t;
using u64 = uint64_t;
using i128 = __int128;
using u128 = unsigned __int128;

constexpr int kBlocks = 2;
constexpr int kMostThreads = 64;  // in a block

// The engines have shortcuts for values that a warp shares, or that rise from lane to lane.
struct Inputs {
  u64 uniform;
  u32 block;
  i32 thread;
  u64 a, b;
};

// The least value of a signed type cannot be divided by -1.
template <class T>
BOTH bool can_divide(T b) {
  return b != 0 && (T(-1) > 0 || b != T(-1));
}
template <class T>
BOTH T quotient(T a, T b) {
  return can_divide(b) ? T(a / b) : a;
}
template <class T>
BOTH T remainder_of(T a, T b) {
  return can_divide(b) ? T(a % b) : a;
}

template <class To, class From>
BOTH To bits_of(From from) {
  To to;
  memcpy(&to, &from, sizeof to);
  return to;
}

#ifdef __CUDA_ARCH__
BOTH inline int ones(u32 x) { return __popc(x); }
BOTH inline int ones(u64 x) { return __popcll(x); }
BOTH inline int leading_zeros(u32 x) { return __clz(x); }
BOTH inline int leading_zeros(u64 x) { return __clzll(x); }
BOTH inline int first_set(u32 x) { return __ffs(x); }
BOTH inline int first_set(u64 x) { return __ffsll(x); }
#else
BOTH inline int ones(u64 x) { return __builtin_popcountll(x); }
BOTH inline int leading_zeros(u32 x) { return x == 0 ? 32 : __builtin_clz(x); }
BOTH inline int leading_zeros(u64 x) { return x == 0 ? 64 : __builtin_clzll(x); }
BOTH inline int first_set(u64 x) { return __builtin_ffsll(x); }
#endif

inline u64 mix(u64 hash, u64 value) { return (hash ^ hash >> 29) * 0x9e3779b97f4a7c15 + value; }

// Half are random, and the rest are small, or lie next to a power of two.
inline u64 input(u64 seed, u64 index) {
  const u64 random = mix(mix(mix(mix(seed, 1), index), 2), 3);
  switch (random >> 61) {
    case 0: return (random >> 8 & 15) - 8;
    case 1: return (u64{1} << (random >> 8 & 63)) - (random >> 16 & 1);
    case 2: return (~u64{0} << 7 << (random >> 8 & 7) * 8) - (random >> 16 & 1);
    case 3: return random >> (random >> 8 & 63);
    default: return mix(random, 4);
  }
}

// A program works on three objects of its type `State`, each in another space.
template <class State>
using Program = u64(Inputs in, const State& argument, State& global, State& shared);

template <class State, Program<State> kProgram>
__global__ void kernel(const u64* in, u64 uniform, State argument, State* global, u64* out) {
  __shared__ State shared[kMostThreads];
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = kProgram({uniform, blockIdx.x, i32(threadIdx.x), in[i], in[i + 1]}, argument, global[i],
                    shared[threadIdx.x]);
}

class Harness {
 public:
  Harness(int argc, char** argv) : first_(argv + 1), last_(argv + argc) {
    require(cudaDeviceSetLimit(cudaLimitStackSize, 32 << 10));
  }

  template <class State, Program<State> kProgram>
  void run(u64 seed, int threads, State (*make)(Inputs)) {
    if (!is_chosen(seed)) return;
    const int count = kBlocks * threads;
    u64 in[kBlocks * kMostThreads + 1], out[kBlocks * kMostThreads];
    for (int i = 0; i <= count; ++i) in[i] = input(seed, i);
    const u64 uniform = input(seed, -1);
    const State argument = make({uniform, 1, 2, input(seed, -2), input(seed, -3)});

    u64* device_in = allocate<u64>(count + 1);
    u64* device_out = allocate<u64>(count);
    State* device_global = allocate<State>(count);
    require(cudaMemcpy(device_in, in, (count + 1) * sizeof(u64), cudaMemcpyHostToDevice));
    kernel<State, kProgram><<<kBlocks, threads>>>(device_in, uniform, argument, device_global, device_out);
    require(cudaGetLastError());
    require(cudaMemcpy(out, device_out, count * sizeof(u64), cudaMemcpyDeviceToHost));
    require(cudaFree(device_in));
    require(cudaFree(device_out));
    require(cudaFree(device_global));

    int wrong = 0;
    u64 digest = 0;  // to compare with a GPU's, if the compiler is suspected
    for (int i = 0; i < count; ++i) {
      State global, shared;
      const Inputs inputs{uniform, u32(i / threads), i % threads, in[i], in[i + 1]};
      wrong += out[i] != kProgram(inputs, argument, global, shared);
      digest = mix(digest, out[i]);
    }
    std::printf("%" PRIu64 " %s %016" PRIx64 "\n", seed, wrong == 0 ? "agrees" : "differs", digest);
  }

 private:
  static void require(cudaError_t status) {
    if (status == cudaSuccess) return;
    std::fprintf(stderr, "%s\n", cudaGetErrorString(status));
    std::exit(1);
  }

  template <class T>
  static T* allocate(int count) {
    T* pointer = nullptr;
    require(cudaMalloc(&pointer, count * sizeof(T)));
    return pointer;
  }

  bool is_chosen(u64 seed) const {
    for (char** name = first_; name != last_; ++name) {
      if (std::strtoull(*name, nullptr, 10) == seed) return true;
    }
    return first_ == last_;
  }

  char** first_;
  char** last_;
};
