// All that the runtime keeps for one process, from the library's loading to the exit. It is never
// destroyed, since the program's own destructors may call CUDA.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>

#include "runtime/core/allocator.h"
#include "runtime/core/array_cache.h"
#include "runtime/core/device.h"
#include "runtime/core/images/images.h"
#include "runtime/core/kernels/module.h"
#include "runtime/core/reporting/finding_log.h"
#include "runtime/core/reporting/recording.h"
#include "runtime/core/reporting/reporter.h"
#include "runtime/run_options.h"

namespace ptxemu::runtime {

// The parts that exist once the program has used the device.
struct ActiveDevice {
  ActiveDevice(const RunOptions& options, FindingLog& log) : device(options, log) {
    start_recording(device.session(), options);
  }

  Device device;
  Allocator allocator{device};
  ArrayCache arrays{device};
  Images images{device, allocator};
};

class Process {
 public:
  static Process& get();  // exits the process if PTXEMU_OPTIONS is wrong

  // The one that --gpu names, or else the one that the code which is registered by now calls for.
  const GpuModel& gpu();
  FindingLog& log() { return log_; }
  ModuleRegistry& modules() { return modules_; }
  ActiveDevice& active_device();  // not in a child of fork whose parent had started CUDA

  void release_ended(const HostCallRef& call);  // all that belongs to contexts that have ended

 private:
  explicit Process(RunOptions options);
  void on_exit(int status);
  void after_fork_in_child();

  RunOptions options_;  // only their GPU changes, and that once
  Reporter reporter_{options_};
  std::mutex reporter_mutex_;
  FindingLog log_;
  ModuleRegistry modules_;
  std::once_flag gpu_chosen_;
  std::once_flag active_made_;
  std::atomic<ActiveDevice*> active_ = nullptr;
};

}  // namespace ptxemu::runtime
