#pragma once

#include <string>

#include "tools/gpu/device/driver.h"
#include "tools/gpu/device/job.h"

namespace ptxemu::gpu {

// Runs jobs on the first GPU, in this process. After a fault or a hang, only a new process can use the GPU.
class Executor {
 public:
  Executor();

  std::string device_name() const { return cuda_.device_name(); }
  JobResult run(const Job& job);

 private:
  int attribute(CUdevice_attribute which) const;
  CUfunction load(const Job& job, unsigned most_registers);
  CUfunction load_to_fit(const Job& job);
  void scramble_shared_memory();
  void launch(CUfunction kernel, const Job& job, std::vector<std::string> arguments) const;
  std::string await(uint32_t timeout_seconds) const;

  Driver cuda_;
  CUdevice device_ = 0;
  CUfunction scrambler_ = nullptr;

  // Launches in a row mostly share a module, and assembling one takes longer than running it.
  CUmodule module_ = nullptr;
  std::tuple<std::string, bool, unsigned> assembled_;
};

}  // namespace ptxemu::gpu
