// What the table of entry points needs. It cannot include CUDA's headers, whose declarations clash with it.
#pragma once

namespace ptxemu::runtime::driver {

// Makes an `unsupported` finding, and returns CUDA_ERROR_NOT_SUPPORTED.
int refuse(const char* name);

// While one lives, this thread's null stream is its own.
class PerThreadDefaultStream {
 public:
  PerThreadDefaultStream();
  ~PerThreadDefaultStream();
};

}  // namespace ptxemu::runtime::driver
