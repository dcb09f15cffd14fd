// What the cases are written with. See README.md.
#pragma once

#include <cooperative_groups.h>

#include <map>
#include <string>

namespace cg = cooperative_groups;

constexpr int kWords = 1 << 14;
constexpr unsigned kFullMask = 0xffffffff;

struct Case {
  const void* faulty;
  const void* fixed;
  dim3 blocks;
  dim3 threads;
  unsigned cluster = 0;
  bool cooperative = false;
};

inline std::map<std::string, Case> cases;

#define CASE(name, ...)                                                                                  \
  template <bool fixed>                                                                                  \
  __global__ void name(int* data, int* out, int* flags, int removed);                                    \
  static const bool name##_is_known =                                                                    \
      cases.emplace(#name, Case{(const void*)name<false>, (const void*)name<true>, __VA_ARGS__}).second; \
  template <bool fixed>                                                                                  \
  __global__ void name(int* data, int* out, int* flags, int removed)

// The test names the line of the one to leave out.
#define BARRIER \
  if (removed != __LINE__) __syncthreads()

__device__ inline int load_volatile(const int* word) { return *static_cast<const volatile int*>(word); }
__device__ inline void store_volatile(int* word, int value) { *static_cast<volatile int*>(word) = value; }
