// Prints what API calls return, so that a program's output can be compared with a real device's.
#pragma once

#include <cstdio>

// Also shows whether the call left its failure for cudaGetLastError.
inline void show(const char* call, cudaError_t result) {
  const cudaError_t last = cudaGetLastError();
  std::printf("%s: %s", call, cudaGetErrorName(result));
  if (last != result) std::printf(", then %s", cudaGetErrorName(last));
  std::printf("\n");
}

#define SHOW(...) show(#__VA_ARGS__, __VA_ARGS__)
#define SHOW_LAUNCH(...) \
  (__VA_ARGS__, std::printf("%s: %s\n", #__VA_ARGS__, cudaGetErrorName(cudaGetLastError())))
#define VALUE(...) std::printf("%s = %lld\n", #__VA_ARGS__, (long long)(__VA_ARGS__))
