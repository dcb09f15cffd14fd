// Prints what calls of either API return, so that a program's output can be compared with a real device's.
#pragma once

#include <cuda.h>
#include <cuda_runtime.h>

#include <cstdio>
#include <string>

inline const char* name_of(cudaError_t error) {
  cudaGetLastError();
  return cudaGetErrorName(error);
}

inline const char* name_of(CUresult result) {
  const char* name = "?";
  cuGetErrorName(result, &name);
  return name;
}

// A device gives either of two errors for the same failed link, by what the process has done before.
inline CUresult of_link(CUresult result) {
  return result == CUDA_ERROR_UNKNOWN ? CUDA_ERROR_INVALID_SOURCE : result;
}

#define SHOW(...) std::printf("%s: %s\n", #__VA_ARGS__, name_of(__VA_ARGS__))
#define VALUE(...) std::printf("%s = %lld\n", #__VA_ARGS__, (long long)(__VA_ARGS__))
// The call, and then the value that it set.
#define ASK(value, ...)                                                                 \
  do {                                                                                  \
    value = -7;                                                                         \
    const char* status = name_of(__VA_ARGS__);                                          \
    std::printf("%s: %s, %lld\n", #__VA_ARGS__, status, static_cast<long long>(value)); \
  } while (false)

inline std::string header(const std::string& version = "8.0", const std::string& target = "sm_90") {
  return ".version " + version + "\n.target " + target + "\n.address_size 64\n";
}

// A kernel `k` with a few registers, whose parameter is in `d`.
inline std::string kernel(const std::string& body, const std::string& directives = "") {
  return ".visible .entry k(.param .u64 a) " + directives +
         " {\n.reg .pred p; .reg .b16 h; .reg .b32 r, s; .reg .b64 d, e;\nld.param.u64 d, [a];\n" + body +
         "\nret; }\n";
}
