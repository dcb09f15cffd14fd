#pragma once

#include <sys/types.h>

#include <string>

#include "support/result.h"
#include "tools/gpu/device/job.h"

namespace ptxemu::gpu {

inline constexpr const char* kWorkerCommand = "gpu-worker";

// A real GPU, driven by a child process. So a fault or a hang is only a result, and the addresses that the
// emulator holds in this process are free for the driver to reserve.
class Gpu {
 public:
  Gpu() = default;
  Gpu(const Gpu&) = delete;
  Gpu& operator=(const Gpu&) = delete;
  ~Gpu() { stop(); }

  Result<std::string> name();  // or why there is no GPU
  Result<void> require();      // the same, as an error for the user
  Result<JobResult> run(const Job& job);

 private:
  Result<void> start();
  std::string stop();  // says how the child ended

  pid_t child_ = -1;
  int socket_ = -1;
  std::string name_;
  std::optional<Error> absence_;
};

// The child's side, on its standard input. It does not return.
[[noreturn]] void serve_jobs();

}  // namespace ptxemu::gpu
