#pragma once

#include <functional>
#include <vector>

#include "tools/gpu/device/driver.h"
#include "tools/gpu/device/job.h"
#include "tools/gpu/device/relocation.h"

namespace ptxemu::gpu {

// A job's regions on the device, for as long as this lives.
//
// They get their own addresses, so that pointers in arguments and data stay valid. The driver chooses those
// of variables and functions, and may refuse others; pointers to these are relocated.
class JobMemory {
 public:
  JobMemory(const Driver& cuda, CUdevice device, const Job& job) : cuda_(cuda), device_(device), job_(job) {}
  JobMemory(const JobMemory&) = delete;
  JobMemory& operator=(const JobMemory&) = delete;
  ~JobMemory();

  Result<void> upload(CUmodule module);
  std::string relocated(std::string data) const;
  Result<JobResult> download() const;

 private:
  struct Span {
    uint64_t start = 0;
    uint64_t end = 0;
  };

  std::vector<Span> spans(uint64_t alignment) const;
  Result<void> map_own_addresses();
  Result<void> map(Span span, const CUmemAllocationProp& kind);
  Result<CUdeviceptr> place(const Region& region, CUmodule module);
  Result<void> find_functions(CUmodule module);

  const Driver& cuda_;
  const CUdevice device_;
  const Job& job_;
  std::vector<Span> reserved_;
  std::vector<CUdeviceptr> places_;  // by region; 0 for one that is left out
  Relocation objects_;
  Relocation functions_;  // the device's addresses for these can be small numbers, so there is no way back
  std::vector<std::function<void()>> undo_;
};

}  // namespace ptxemu::gpu
