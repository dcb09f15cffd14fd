// All that libptxemu-core.so does for libptxemu-libraries.so. That has OpenBLAS in it, so only a program that
// uses one of NVIDIA's libraries loads it.
#pragma once

#include <optional>
#include <string>

#include "emulator/checks/kinds.h"
#include "emulator/common/library_operation.h"
#include "emulator/common/transfer.h"
#include "emulator/model/gpu.h"

struct CUstream_st;

namespace ptxemu {

// `api` is the function that the program called. A result is a cudaError_t, which cudaGetLastError never
// sees.
class LibraryHost {
 public:
  enum class Memory : uint8_t { Pageable, Shared, Device };  // the second is pinned or managed

  virtual ~LibraryHost() = default;

  virtual int start(const char* api) = 0;  // makes a context current, as creating a handle does
  virtual int enqueue(const char* api, CUstream_st* stream, LibraryCode code, bool waits) = 0;
  // Without a stream, it waits as cudaMemcpy2D does.
  virtual int copy(const char* api, const Strided& to, const Strided& from, const Extent& extent,
                   bool to_device, std::optional<CUstream_st*> stream) = 0;
  virtual Memory memory_at(const void* pointer) = 0;

  virtual void report(const char* api, FindingKind kind, bool is_error, std::string message,
                      std::string hint) = 0;
  virtual void leave_out_of_stacks(const char* start, const char* end) = 0;
  virtual const GpuModel& gpu() = 0;
  virtual uint64_t bytes_in_use() = 0;  // without starting CUDA
};

}  // namespace ptxemu

extern "C" [[gnu::visibility("default")]] ptxemu::LibraryHost* ptxemu_library_host();
