// Runs a launch that may fail, and prints how it ended.
#pragma once

#include <sys/wait.h>
#include <unistd.h>

#include "hopper.h"

// Each in a process of its own, because a fault lasts.
template <class Launch>
void attempt(const char* name, size_t floats, Launch launch) {
  if (fork() != 0) return void(wait(nullptr));
  {
    const DeviceArray<float> data(floats, 1);
    launch(static_cast<float*>(data));
    const cudaError_t status = cudaDeviceSynchronize();
    std::printf("%s: %s\n", name, cudaGetErrorName(status));
    if (status == cudaSuccess) data.read();
  }
  std::exit(0);
}
// The launch may use `data`, which has kFloats elements.
#define ATTEMPT(...) attempt(#__VA_ARGS__, kFloats, [](float* data) { __VA_ARGS__; })
